import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { type Environment, IN_HOOK_VARIABLE } from '../../base/environment.ts';
import { printableOutput } from '../../base/text.ts';
import { endProcessTree } from '../../os/processes/end-processes.ts';
import type { Strays } from '../../os/processes/ownership.ts';
import { birthOf } from '../../os/processes/process.ts';
import { describeSpared } from '../../os/processes/users-programs.ts';
import type { RunProgram } from '../../worktree/repository.ts';
import { unlessAborted } from '../process/waiting.ts';

/** A daemon may hold the output open. How long to wait for the rest of it. */
const OUTPUT_GRACE_MS = 1000;
/** One pipe for both streams keeps their lines in order. The command arrives as arguments, never as shell text. */
const ONE_STREAM = ['-c', 'exec "$@" 2>&1', 'sh'];
/** Linux shares the processor between Unix sessions first, so there the new session needs a priority of its own. */
const ONE_STREAM_WITH_NICENESS = [
  '-c',
  // A check must not fail because `nice` is not on the PATH.
  'echo "$0" >/proc/self/autogroup; exec $(command -pv nice && printf %s "-n$0") "$@" 2>&1',
];
/** On a busy machine, the first gets about a tenth of an ordinary program's share, and the second next to nothing. */
export const NICENESS = { low: 10, lowest: 19 };
/** Only the end of a chatty program's output is kept. */
const MAX_CHARS = 100_000;
const MAX_LINE_CHARS = 1000;

interface RunnerOptions {
  /** A worktree's own. */
  env: Environment;
  /** Ends the program, whose run then rejects. */
  signal: AbortSignal;
  onOutput?(text: string): void;
  strays?: Strays;
  niceness?: number;
}

/** Runs programs with no terminal and no input. When one is over, so is its Unix session, and any `strays`. */
export function programRunner({ env, signal, onOutput, strays, niceness }: RunnerOptions): RunProgram {
  return async (command, cwd, variables) => {
    signal.throwIfAborted();
    const wrapper = niceness ? [...ONE_STREAM_WITH_NICENESS, `${niceness}`] : ONE_STREAM;
    const child = spawn('/bin/sh', [...wrapper, ...command], {
      cwd,
      env: { ...env, ...variables, [IN_HOOK_VARIABLE]: '1' },
      stdio: ['ignore', 'pipe', 'ignore'],
      detached: true,
    });
    const leaders = child.pid === undefined ? [] : [{ pid: child.pid, birth: birthOf(child.pid) ?? null }];
    const output = new ProgramOutput();
    const print = (text: string): void => {
      output.add(text);
      onOutput?.(text);
    };
    const end = async (): Promise<void> => {
      // One that is cut short takes along what is still at work for it.
      const cutShort = signal.aborted ? { folder: cwd } : undefined;
      const note = describeSpared((await endProcessTree({ leaders, strays: strays ?? cutShort })).spared);
      if (note) print(`${note}\n`);
    };
    child.stdout.setEncoding('utf8').on('data', print);
    const closed = once(child, 'close').catch(() => {});
    try {
      const [code, killer] = await unlessAborted(once(child, 'exit'), signal).finally(end);
      await Promise.race([closed, delay(OUTPUT_GRACE_MS)]);
      return { exitCode: code ?? 128 + constants.signals[killer as NodeJS.Signals], output: output.lines() };
    } finally {
      child.stdout.destroy();
    }
  };
}

/** What programs printed. It comes out as plain lines, so that neither a terminal nor an agent obeys any of it. */
export class ProgramOutput {
  private text = '';

  add(text: string): void {
    this.text += text;
    if (this.text.length > 2 * MAX_CHARS) this.text = this.text.slice(-MAX_CHARS);
  }

  lines(maxChars = MAX_CHARS): string[] {
    const text = stripVTControlCharacters(this.text.slice(-maxChars)).trimEnd();
    return text === '' ? [] : text.split('\n').map((line) => printableOutput(line, MAX_LINE_CHARS));
  }
}
