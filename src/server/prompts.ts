import { newId } from '../base/ids.ts';
import { askingOn, DECLINE } from '../base/prompts.ts';
import type { Method, Size } from '../protocol/api.ts';
import { Emulator } from '../sessions/emulator.ts';
import { FrameEncoder } from '../sessions/frame-encoder.ts';
import { PromptTerminal } from '../sessions/prompt-terminal.ts';
import type { Request } from './request.ts';

/** Those that may sign a commit or reach a remote, if only for a large file or a submodule. */
const MAY_PROMPT: Method[] = [
  'new',
  'fork',
  'collect',
  'merge',
  'mergeAll',
  'askToFix',
  'sync',
  'push',
  'undo',
  'run',
  'swarm',
  'race',
];

interface Prompt {
  terminal: PromptTerminal;
  /** Made for the first question, since most operations have none. */
  emulator?: Emulator;
}

function openTerminal(size: Size): PromptTerminal | undefined {
  try {
    return new PromptTerminal(size);
  } catch {
    // With no pty to be had, a merge may be how the user frees one.
    return undefined;
  }
}

/**
 * One client's passphrase prompts. Each operation gets a terminal of its own for them, which the client hears of only
 * when a program asks there. So a prompt shares neither screen nor keys with anything else.
 */
export class Prompts {
  /** The room that the client has for one. Without it no one could answer, and a program that would ask fails. */
  size?: Size;
  private readonly open = new Map<string, Prompt>();

  get isAsking(): boolean {
    return [...this.open.values()].some(({ terminal }) => terminal.isAsking);
  }

  /** Runs a call of `client`, which may have made `request` outlive it. */
  around(client: Request, request: Request, method: Method, run: (request: Request) => unknown): unknown {
    const { size } = this;
    const terminal = size && MAY_PROMPT.includes(method) ? openTerminal(size) : undefined;
    return size && terminal ? this.lend({ terminal }, size, client, request, run) : run(request);
  }

  input(id: string, key: string): void {
    const { terminal, emulator } = this.open.get(id) ?? {};
    if (key.includes(DECLINE)) terminal?.decline();
    else if (emulator) terminal?.write(emulator.encodeKey(key));
  }

  private async lend(
    prompt: Prompt,
    size: Size,
    { emit, signal, workspace }: Request,
    request: Request,
    run: (request: Request) => unknown,
  ): Promise<unknown> {
    const { terminal } = prompt;
    const id = newId();
    const encoder = new FrameEncoder(id);
    terminal.on('output', (output) => {
      prompt.emulator ??= new Emulator(size, 0);
      prompt.emulator.write(output);
      emit('prompt', { id, output, frame: encoder.next(prompt.emulator) });
    });
    terminal.on('quiet', () => {
      prompt.emulator?.dispose();
      prompt.emulator = undefined;
      emit('promptEnd', { id });
    });
    const decline = (): void => terminal.decline();
    const partings = [signal, workspace.merges.closing];
    for (const parting of partings) parting.addEventListener('abort', decline);
    this.open.set(id, prompt);
    try {
      const env = askingOn(terminal.device, request.env);
      return await run({
        ...request,
        env,
        repository: { ...workspace.repository(env), asker: request.repository.asker },
      });
    } finally {
      for (const parting of partings) parting.removeEventListener('abort', decline);
      this.open.delete(id);
      await terminal.close();
    }
  }
}
