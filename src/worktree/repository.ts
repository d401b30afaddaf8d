import { setTimeout as delay } from 'node:timers/promises';
import type { Environment } from '../base/environment.ts';
import type { Project } from '../base/project.ts';
import { Git } from '../git/git.ts';
import type { Worktree } from './store/records.ts';
import type { WorktreeStore } from './store/worktree-store.ts';

/** How an operation that changes the repository shares it with the others. */
export interface Locks {
  /** Lets go of the lock for a slow step. What the operation has claimed stays its own. */
  unlocked<T>(step: () => Promise<T>): Promise<T>;
  /** Keeps other operations off these, such as worktrees by their ids, until this one ends. It may wait, unlocked. */
  claim(...keys: (string | null | undefined)[]): Promise<void>;
}

/** For whatever runs alone, as recovery does, or only reads. */
const NO_LOCKS: Locks = { unlocked: (step) => step(), claim: async () => {} };

const MAX_HELD_MS = 2000;

/** For a step that needs the lock, and is quick unless a hook hangs. Then other operations go on without it. */
export async function unlockedIfStuck<T>(locks: Locks, step: Promise<T>): Promise<T> {
  const isStuck = await Promise.race([step.then(() => false), delay(MAX_HELD_MS, true, { ref: false })]);
  return isStuck ? locks.unlocked(() => step) : step;
}

/** The user's replacements for git's part in making and removing worktrees. They follow Claude Code's contract. */
export interface WorktreeHooks {
  WorktreeCreate?: string;
  WorktreeRemove?: string;
  timeoutSeconds?: number;
}

/** Where files come from: a worktree, or a commit and what the user calls it. */
export type Origin = Worktree | { commit: string; source: string };

/** What the user allows, for the conflicts that need no one. */
export interface Resolving {
  /** As the settings are now. */
  isOn(): Promise<boolean>;
  /** Rejects unless a package manager may run on their files. */
  requireTrusted(origins: Origin[]): Promise<void>;
}

const NO_RESOLVING: Resolving = { isOn: async () => false, requireTrusted: async () => {} };

/** What every operation on worktrees needs. `git` runs in the environment of the client that asked. */
export interface Repository {
  project: Project;
  store: WorktreeStore;
  git: Git;
  env: NodeJS.ProcessEnv;
  /** As the settings are now. It rejects if they need an approval that they lack. */
  hooks(): Promise<WorktreeHooks>;
  resolving: Resolving;
  locks: Locks;
  /** Fires when the user cancels. Only the slow steps that can be given up safely heed it. */
  signal?: AbortSignal;
  /** The session whose agent is asking, if it is not the user. */
  asker?: string;
}

export function repositoryFor(
  project: Project,
  store: WorktreeStore,
  env: NodeJS.ProcessEnv,
  hooks: Repository['hooks'] = async () => ({}),
): Repository {
  return { project, store, env, hooks, resolving: NO_RESOLVING, locks: NO_LOCKS, git: Git.of(project, env) };
}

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
