import type { Environment } from '../../base/environment.ts';

export interface ProgramResult {
  exitCode: number;
  /** The end of what it printed, as harmless text. */
  output: string[];
}

/** Runs one of the user's programs to its end. Whoever lends this shows the output, and can cut the program short. */
export type RunProgram = (command: string[], cwd: string, variables?: Environment) => Promise<ProgramResult>;

/** How much of a program's output an error carries. */
const MAX_REPORTED_LINES = 40;

export function outputTail({ output }: ProgramResult): string[] {
  return output.slice(-MAX_REPORTED_LINES);
}
