import { asBytes, fromBytes } from '../base/bytes.ts';
import { signal as sendSignal } from './processes/process.ts';

interface RunOptions {
  /** By default `/`, so that the program keeps no folder in use. */
  cwd?: string;
  /** By default the system's own programs come first, and speak English. */
  env?: NodeJS.ProcessEnv;
  /** Its standard input. A number is an open file. */
  input?: string | Buffer | number;
  /** For a program that may leave a process behind, which would hold its output open. */
  ignoresOutput?: boolean;
  /** In a process group of its own and with no terminal, so that ending it also ends what it started. */
  detached?: boolean;
  /** This process may end without waiting for it. */
  outlivesUs?: boolean;
  /** After this it is killed, and what it has printed is returned. */
  timeoutMs?: number;
  /** Ends the program, and has `run` throw the reason. */
  signal?: AbortSignal;
}

export interface RunResult {
  /** Undefined if the program could not start, or was killed. */
  code?: number;
  /** Why it could not start. */
  failure?: unknown;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, with no shell. A program that fails is a result, not an error. */
export async function run([program = '', ...args]: string[], options: RunOptions = {}): Promise<RunResult> {
  const { cwd = '/', env = { PATH: `/usr/bin:/bin:${process.env.PATH}` }, input, detached, signal } = options;
  signal?.throwIfAborted();
  const output = options.ignoresOutput ? 'ignore' : 'pipe';
  const stdin = typeof input === 'number' ? input : input === undefined ? 'ignore' : 'pipe';
  const printed = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const over = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let failure: unknown;
  const code = await new Promise<number | null>((resolve, reject) => {
    // Loaded late, since most commands start no program.
    const { spawn } = process.getBuiltinModule('node:child_process');
    const child = spawn(program, args, { cwd, env, detached, stdio: [stdin, output, output] });
    child.on('error', reject).on('close', resolve);
    if (options.outlivesUs) child.unref();
    const end = (how: NodeJS.Signals): void => {
      if (detached && child.pid) sendSignal(-child.pid, how);
      else child.kill(how);
      // What it left behind may hold these open for ever.
      child.stdout?.destroy();
      child.stderr?.destroy();
    };
    signal?.addEventListener('abort', () => end('SIGTERM'), { signal: over.signal });
    if (options.timeoutMs !== undefined) timer = setTimeout(end, options.timeoutMs, 'SIGKILL');
    child.stdin?.on('error', () => {}).end(typeof input === 'string' ? asBytes(input) : input);
    child.stdout?.on('data', (bytes: Buffer) => printed.stdout.push(bytes));
    child.stderr?.on('data', (bytes: Buffer) => printed.stderr.push(bytes));
  }).catch((error: unknown) => {
    failure = error;
  });
  clearTimeout(timer);
  over.abort();
  signal?.throwIfAborted();
  const text = (chunks: Buffer[]): string => fromBytes(Buffer.concat(chunks));
  return { code: code ?? undefined, failure, stdout: text(printed.stdout), stderr: text(printed.stderr) };
}
