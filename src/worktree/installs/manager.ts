import type { RunProgram } from '../repository.ts';

/** Where a kept install is made: a folder of ours that holds the install's inputs, and no other file of the project. */
export interface Workshop {
  /** The counterpart of the folder that the install runs in. */
  cwd: string;
  /** The ordinary install. */
  commands: string[][];
  /** What the manager gives as its version. */
  version: string;
  /** Throws if the program fails. */
  run(command: string[]): ReturnType<RunProgram>;
  /** The files in its node_modules folders that name the workshop, and so would be wrong anywhere else. */
  filesNamingIt(): Promise<string[]>;
}

/** Gives the text of one of an install's inputs, by its path from the install's folder, or '' if there is none. */
export type ReadInput = (path: string) => string;

/** How one package manager's work is split between what is kept and what each checkout does for itself. */
export interface Manager {
  program: string;
  lockfiles: string[];
  /** False where the inputs alone do not decide what it installs. */
  canKeep(lockfile: string, read: ReadInput): boolean;
  /** Installs in the workshop. Returns the commands that finish that install in a checkout, and throws on any doubt. */
  make(workshop: Workshop): Promise<string[][]>;
}
