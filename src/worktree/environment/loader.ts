import { execFile } from 'node:child_process';
import { basename, join } from 'node:path';
import { type Environment, omitVariables } from '../../base/environment.ts';
import { exists, readIfPresent } from '../../base/files.ts';
import { isInstalled } from '../../base/search-path.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { nonEmptyLines } from '../../base/text.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { relocator } from './relocate.ts';

// What direnv and mise have in common: each sets a folder's variables from a file that the user has allowed.

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const MAX_WARNING_LINES = 10;

export interface Loading {
  /** The folder whose variables are wanted. */
  cwd: string;
  signal: AbortSignal | undefined;
  warn(line: string): void;
}

export interface Said {
  failed: boolean;
  stdout: string;
  stderr: string;
}

/** A loader that is not installed fails, and says nothing. */
export function ask([program = '', ...args]: string[], env: Environment, { cwd, signal }: Loading): Promise<Said> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env: { ...env, PWD: cwd }, signal, maxBuffer: MAX_OUTPUT_BYTES };
    const child = execFile(program, args, options, (error, stdout, stderr) =>
      signal?.aborted ? reject(signal.reason) : resolve({ failed: !!error, stdout, stderr }),
    );
    child.stdin?.end();
  });
}

/** Runs a loader that prints changes to the environment as JSON, and makes them. */
export async function withChanges(command: string[], env: Environment, loading: Loading): Promise<Environment> {
  const { failed, stdout, stderr } = await ask(command, env, loading);
  if (failed) for (const line of nonEmptyLines(stderr).slice(-MAX_WARNING_LINES)) loading.warn(line);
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
  const copied = Object.keys(worktree.copies).filter((path) => names.includes(basename(path)));
  const found: string[] = [];
  for (const path of new Set([
    ...names,
    ...tracked,
    ...copied,
    ...worktree.links.filter((link) => names.includes(basename(link))),
  ]))
    if (await exists(join(worktree.path, path))) found.push(path);
  return found;
}

/** Whether the user's word on the main checkout's file holds for the worktree's. Never where they asked for no setup. */
export async function isSameAsInMain(repository: Repository, worktree: Worktree, path: string): Promise<boolean> {
  const read = (top: string): Promise<string | undefined> => readIfPresent(join(top, path)).catch(() => undefined);
  const [theirs, ours] = await Promise.all([repository.project.root, worktree.path].map(read));
  if (theirs === undefined || worktree.noSetup) return false;
  return ours === theirs || ours === relocator(repository, worktree)(theirs);
}
