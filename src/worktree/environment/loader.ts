import { basename, join } from 'node:path';
import { filterAsync, uniq } from 'es-toolkit';
import { type Environment, omitVariables } from '../../base/environment.ts';
import { exists, readIfPresent } from '../../base/files.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { type RunResult, run } from '../../os/run.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { relocator } from './relocate.ts';

// What direnv and mise have in common: each sets a folder's variables from a file that the user has allowed.

const MAX_WARNING_LINES = 10;

export interface LoaderContext {
  repository: Repository;
  worktree: Worktree;
  /** The folder whose variables are wanted. */
  cwd: string;
  signal?: AbortSignal;
  warn(line: string): void;
}

/** A loader that is not installed fails, and says nothing. */
export function runLoader(command: string[], env: Environment, cwd: string, signal?: AbortSignal): Promise<RunResult> {
  return run(command, { cwd, env: { ...env, PWD: cwd }, signal });
}

/** Runs a loader that prints changes to the environment as JSON, and makes them. */
export async function withChanges(command: string[], env: Environment, context: LoaderContext): Promise<Environment> {
  const { code, stdout, stderr } = await runLoader(command, env, context.cwd, context.signal);
  if (code !== 0) for (const line of nonEmptyLines(stderr).slice(-MAX_WARNING_LINES)) context.warn(line);
  const changed = { ...env, ...parseOrNothing<NodeJS.ProcessEnv>(stdout) };
  return omitVariables(changed, (name) => changed[name] === null);
}

/** A loader's files in a worktree, by their paths from its top. None if that loader is not installed. */
export async function findConfigs(
  { git, env }: Repository,
  worktree: Worktree,
  program: string,
  names: string[],
): Promise<string[]> {
  if (!(await isInstalled(program, env, worktree.path))) return [];
  const patterns = names.map((name) => `:(glob)**/${name}`);
  const tracked = worktree.adminId ? await git.at(worktree.path).fields(['ls-files', '-z', '--', ...patterns]) : [];
  const brought = [...Object.keys(worktree.copies), ...worktree.links].filter((path) => names.includes(basename(path)));
  return filterAsync(uniq([...names, ...tracked, ...brought]), (path) => exists(join(worktree.path, path)));
}

/** Whether the user's word on the main checkout's file holds for the worktree's. Never where they asked for no setup. */
export async function isSameAsInMain({ repository, worktree }: LoaderContext, path: string): Promise<boolean> {
  const read = (top: string): Promise<string | undefined> => readIfPresent(join(top, path)).catch(() => undefined);
  const [theirs, ours] = await Promise.all([repository.project.root, worktree.path].map(read));
  if (theirs === undefined || worktree.noSetup) return false;
  return ours === theirs || ours === relocator(repository, worktree)(theirs);
}
