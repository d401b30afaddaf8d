import { unlessFailing } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Queue } from '../../base/queue.ts';
import type { Patience } from '../../git/fetch.ts';
import { askingOn, DECLINE } from '../../os/askpass.ts';
import type { Method, Size } from '../../protocol/api.ts';
import { PassphraseTerminal } from '../../sessions/passphrase-terminal.ts';
import type { Emulator } from '../../terminal/emulator/emulator.ts';
import type { FrameEncoder } from '../../terminal/emulator/frame-encoder.ts';
import { type Caller, openRepository } from './caller.ts';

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
  terminal: PassphraseTerminal;
  /** Made for the first question, since most operations have none. */
  emulator?: Emulator;
  encoder?: FrameEncoder;
}

/**
 * One client's passphrase prompts. Each operation gets a terminal of its own for them, which the client hears of only
 * when a program asks there. So a prompt shares neither screen nor keys with anything else.
 */
export class PassphrasePrompts {
  /** The room that the client has for one. Without it no one could answer, and a program that would ask fails. */
  size?: Size;
  private readonly open = new Map<string, Prompt>();

  constructor(
    private readonly emit: Caller['emit'],
    /** Each declines what is being asked: the client's leaving, and the server's. */
    private readonly partings: AbortSignal[],
  ) {}

  get isAsking(): boolean {
    return [...this.open.values()].some(({ terminal }) => terminal.isAsking);
  }

  around<C extends Caller>(caller: C, method: Method, run: (caller: C) => unknown): unknown {
    const { size } = this;
    if (!size || !MAY_PROMPT.includes(method)) return run(caller);
    // With no pty to be had, a merge may be how the user frees one.
    const terminal = unlessFailing(() => new PassphraseTerminal(size));
    if (!terminal) return run(caller);
    const { project, store, asker } = caller.repository;
    const env = askingOn(terminal.device, caller.env);
    const repository = { ...openRepository(project, store, env), asker };
    return this.whileOpen({ terminal }, size, () => run({ ...caller, env, repository }));
  }

  input(id: string, key: string): void {
    const { terminal, emulator } = this.open.get(id) ?? {};
    if (key.includes(DECLINE)) terminal?.decline();
    else if (emulator) terminal?.write(emulator.encodeKey(key));
  }

  private async whileOpen(prompt: Prompt, size: Size, run: () => unknown): Promise<unknown> {
    const { emit, partings } = this;
    const { terminal } = prompt;
    const id = newId();
    // Few servers ever need the emulator, so it is loaded for the first question. These keep their order meanwhile.
    const steps = new Queue();
    const show = async (output: string): Promise<void> => {
      prompt.emulator ??= new (await import('../../terminal/emulator/emulator.ts')).Emulator(size, 0);
      prompt.encoder ??= new (await import('../../terminal/emulator/frame-encoder.ts')).FrameEncoder(id);
      prompt.emulator.write(output);
      emit('prompt', { id, output, frame: prompt.encoder.next(prompt.emulator) });
    };
    const end = async (): Promise<void> => {
      prompt.emulator?.dispose();
      prompt.emulator = undefined;
      emit('promptEnd', { id });
    };
    terminal.on('output', (output) => void steps.run(() => show(output))).on('quiet', () => void steps.run(end));
    const decline = (): void => terminal.decline();
    for (const parting of partings) parting.addEventListener('abort', decline);
    this.open.set(id, prompt);
    try {
      return await run();
    } finally {
      for (const parting of partings) parting.removeEventListener('abort', decline);
      this.open.delete(id);
      await terminal.close();
      await steps.run(async () => {});
    }
  }
}

export type AskingCaller = Caller & { passphrases?: PassphrasePrompts };

/** How long a fetch for this caller may take. */
export function patienceOf({ repository, signal, passphrases }: AskingCaller): Patience {
  return { signal: repository.signal ?? signal, isAsking: () => passphrases?.isAsking ?? false };
}
