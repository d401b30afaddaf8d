import { rm } from 'node:fs/promises';
import { basename, delimiter, dirname, join } from 'node:path';
import { filterAsync, uniq } from 'es-toolkit';
import { type Environment, omitVariables, unbound } from '../../base/environment.ts';
import { exists, isWithin, readIfPresent } from '../../base/files.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { nonEmptyLines } from '../../base/text.ts';
import { type RunResult, run } from '../../os/run.ts';
import { isInstalled } from '../../os/search-path.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { type Relocate, relocator } from './relocate.ts';

// direnv and mise each set a folder's variables from a file that the user has allowed.

const DIRENV_STATUS = ['direnv', 'status'];
const DIRENV_EXPORT = ['direnv', 'export', 'json'];

const MISE_CONFIGS = [
  ...['mise.toml', 'mise.local.toml'].flatMap((name) => [name, `.${name}`, `.config/${name}`]),
  ...['mise', '.mise', '.config/mise'].map((folder) => `${folder}/config.toml`),
];
export const LOADER_CONFIGS = { direnv: ['.envrc'], mise: MISE_CONFIGS };
type Loader = keyof typeof LOADER_CONFIGS;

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
function runLoader(command: string[], env: Environment, cwd: string, signal?: AbortSignal): Promise<RunResult> {
  return run(command, { cwd, env: { ...env, PWD: cwd }, signal });
}

/** Runs a loader that prints changes to the environment as JSON, and makes them. */
async function withChanges(command: string[], env: Environment, context: LoaderContext): Promise<Environment> {
  const { code, stdout, stderr } = await runLoader(command, env, context.cwd, context.signal);
  if (code !== 0) for (const line of nonEmptyLines(stderr).slice(-MAX_WARNING_LINES)) context.warn(line);
  const changed = { ...env, ...parseOrNothing<NodeJS.ProcessEnv>(stdout) };
  return omitVariables(changed, (name) => changed[name] === null);
}

/** A loader's files in a worktree, by their paths from its top. None if that loader is not installed. */
export async function findConfigs({ git, env }: Repository, worktree: Worktree, loader: Loader): Promise<string[]> {
  if (!(await isInstalled(loader, env, worktree.path))) return [];
  const names = LOADER_CONFIGS[loader];
  const patterns = names.map((name) => `:(glob)**/${name}`);
  const tracked = worktree.adminId ? await git.at(worktree.path).fields(['ls-files', '-z', '--', ...patterns]) : [];
  const brought = [...Object.keys(worktree.copies), ...worktree.links].filter((path) => names.includes(basename(path)));
  return filterAsync(uniq([...names, ...tracked, ...brought]), (path) => exists(join(worktree.path, path)));
}

/** Whether the user's word on the main checkout's file holds for the worktree's. Never where they asked for no setup. */
async function isSameAsInMain({ repository, worktree }: LoaderContext, path: string): Promise<boolean> {
  const read = (top: string): Promise<string | undefined> => readIfPresent(join(top, path)).catch(() => undefined);
  const [theirs, ours] = await Promise.all([repository.project.root, worktree.path].map(read));
  if (theirs === undefined || worktree.noSetup) return false;
  return ours === theirs || ours === relocator(repository, worktree)(theirs);
}

/** Takes back what direnv set for another checkout, or for any folder if the worktree's own is to follow. */
export async function unloadDirenv(
  env: Environment,
  envrcs: string[],
  relocate: Relocate,
  context: LoaderContext,
): Promise<Environment> {
  const loaded = env.DIRENV_DIR?.replace(/^-/, '');
  if (!loaded || (envrcs.length === 0 && relocate(loaded) === loaded)) return env;
  return withChanges(DIRENV_EXPORT, env, { ...context, cwd: '/' });
}

async function verdictOn(envrc: string, env: Environment, signal?: AbortSignal): Promise<'allowed' | 'denied' | 'new'> {
  const { stdout } = await runLoader(DIRENV_STATUS, env, dirname(envrc), signal);
  // Since 2.33 it answers with a number.
  const [, answer = ''] = /^Found RC allowed (\w+)$/m.exec(stdout) ?? [];
  return ['true', '0'].includes(answer) ? 'allowed' : answer === '2' ? 'denied' : 'new';
}

/** direnv goes by path and content, so what was allowed in an earlier worktree would be in a new one of that name. */
export async function forgetEnvrcs(repository: Repository, worktree: Worktree): Promise<void> {
  for (const path of await findConfigs(repository, worktree, 'direnv')) {
    const { stdout } = await runLoader(DIRENV_STATUS, unbound(repository.env), dirname(join(worktree.path, path)));
    // Not `direnv deny`, which newer versions remember.
    const [, found, record] = /^Found RC path (.*)$[\s\S]*^Found RC allowPath (.*)$/m.exec(stdout) ?? [];
    if (record && found === join(worktree.path, path)) await rm(record, { force: true });
  }
}

/** Allows each .envrc that the user has allowed in the main checkout, and loads the one that applies. */
export async function loadDirenv(envrcs: string[], env: Environment, context: LoaderContext): Promise<Environment> {
  const { repository, worktree, cwd, signal, warn } = context;
  let applies: { folder: string; path: string; isAllowed: boolean } | undefined;
  for (const path of envrcs) {
    const [ours, theirs] = [join(worktree.path, path), join(repository.project.root, path)];
    const verdict = await verdictOn(ours, env, signal);
    const inherits =
      verdict === 'new' &&
      (await isSameAsInMain(context, path)) &&
      (await verdictOn(theirs, env, signal)) === 'allowed';
    if (inherits) await runLoader(['direnv', 'allow', ours], env, cwd, signal);
    const folder = dirname(ours);
    if (isWithin(cwd, folder) && isWithin(folder, applies?.folder ?? '/'))
      applies = { folder, path, isAllowed: inherits || verdict === 'allowed' };
  }
  if (applies?.isAllowed) return withChanges(DIRENV_EXPORT, env, context);
  if (applies && repository.env.DIRENV_DIR)
    warn(`${applies.path} is not loaded: you have not allowed it as it is here. Read it, then run: direnv allow`);
  return env;
}

/**
 * Trusts each config that the user trusts in the main checkout, and if their shell uses mise, loads them.
 * It is done by a variable: `mise trust` goes by path, and would hold for the next worktree of that name too.
 */
export async function loadMise(configs: string[], env: Environment, context: LoaderContext): Promise<Environment> {
  const { repository, worktree, signal } = context;
  const trusted: string[] = [];
  for (const path of configs) {
    if (!(await isSameAsInMain(context, path))) continue;
    const cwd = dirname(join(repository.project.root, path));
    const { stdout } = await runLoader(['mise', 'trust', '--show'], env, cwd, signal);
    if (/: trusted$/m.test(stdout) && !/: untrusted$/m.test(stdout)) trusted.push(join(worktree.path, path));
  }
  if (trusted.length === 0) return env;
  const MISE_TRUSTED_CONFIG_PATHS = [env.MISE_TRUSTED_CONFIG_PATHS, ...trusted].filter(Boolean).join(delimiter);
  const trusting = { ...env, MISE_TRUSTED_CONFIG_PATHS };
  return env.MISE_SHELL ? withChanges(['mise', 'env', '--json'], trusting, context) : trusting;
}
