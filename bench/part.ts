import { execFileSync } from 'node:child_process';
import { reportOf } from '../src/base/errors.ts';
import { placeOf, Sandbox } from '../test/support/sandbox.ts';
import { cleaningUp } from './clean-up.ts';
import type { Row } from './report.ts';

const STOP_TRIES = 5;

export interface Length {
  rounds: number;
  /** Of each round, where the work has no end of its own. */
  seconds: number;
}

export interface Part {
  /** For `--only`. */
  name: string;
  title: string;
  /** Programs, beside git. */
  needs?: string[];
  readsProc?: boolean;
  run(length: Length): Promise<Row[]>;
}

/** On a busy machine, 100 sessions can take longer to end than a command waits. */
async function dispose(box: Sandbox, triesLeft = STOP_TRIES): Promise<void> {
  await box.dispose().catch((error: unknown) => {
    if (reportOf(error).code !== 'server-busy' || triesLeft === 1) throw error;
    return dispose(box, triesLeft - 1);
  });
}

/** Every part runs in one of these, whose PATH holds none of the machine's agents. */
export function inSandbox<T>(job: (box: Sandbox) => Promise<T>): Promise<T> {
  const box = new Sandbox();
  return cleaningUp(
    () => dispose(box),
    () => job(box),
  );
}

/** Gives each contender one turn in each round, so that a change in the machine's load falls on them all. */
export async function inTurns<Contender, T>(
  rounds: number,
  contenders: Contender[],
  turn: (contender: Contender, round: number) => T | Promise<T>,
): Promise<T[][]> {
  const results = contenders.map((): T[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) results[index].push(await turn(contender, round));
  }
  return results;
}

export async function millisecondsFor(job: () => unknown): Promise<number> {
  const start = performance.now();
  await job();
  return performance.now() - start;
}

/** Runs Node to its end, and returns what it printed. */
export function runNode(box: Sandbox, ...args: string[]): string {
  return execFileSync(process.execPath, args, { cwd: box.repo, env: box.env, encoding: 'utf8' });
}

export function versionOf(program: string, flag: string): string {
  return execFileSync(placeOf(program) ?? program, [flag], { env: {}, encoding: 'utf8' }).trim();
}
