import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines } from '../base/text.ts';

export interface GitResult {
  /** Null when a signal ended git. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** For the output of a command given `-z`. */
export function splitFields(output: string): string[] {
  return output.split('\0').filter((field) => field !== '');
}

export function gitFailure(args: string[], { exitCode, stderr }: GitResult): SpinneyError {
  return new SpinneyError(
    'git-failed',
    `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-'))} failed (${exitCode === null ? 'killed' : `exit code ${exitCode}`}).`,
    'Put right what git reports, then try again.',
    nonEmptyLines(stderr),
  );
}
