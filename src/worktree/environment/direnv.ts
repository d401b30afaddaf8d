import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Environment, unbound } from '../../base/environment.ts';
import { isWithin } from '../../base/files.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { ask, findConfigs, isSameAsInMain, type Loading, withChanges } from './loader.ts';
import type { Relocate } from './relocate.ts';

const EXPORT = ['direnv', 'export', 'json'];

export function findEnvrcs(repository: Repository, worktree: Worktree): Promise<string[]> {
  return findConfigs(repository, worktree, 'direnv', ['.envrc']);
}

/** Takes back what direnv set for another checkout, or for any folder if the worktree's own is to follow. */
export async function unloadDirenv(
  env: Environment,
  envrcs: string[],
  relocate: Relocate,
  loading: Loading,
): Promise<Environment> {
  const loaded = env.DIRENV_DIR?.replace(/^-/, '');
  if (!loaded || (envrcs.length === 0 && relocate(loaded) === loaded)) return env;
  return withChanges(EXPORT, env, { ...loading, cwd: '/' });
}

async function verdictOn(envrc: string, env: Environment, loading: Loading): Promise<'allowed' | 'denied' | 'unknown'> {
  const { stdout } = await ask(['direnv', 'status'], env, { ...loading, cwd: dirname(envrc) });
  // Since 2.33 it answers with a number.
  const [, answer = ''] = /^Found RC allowed (\w+)$/m.exec(stdout) ?? [];
  return ['true', '0'].includes(answer) ? 'allowed' : answer === '2' ? 'denied' : 'unknown';
}

/** direnv goes by path and content, so what was allowed in an earlier worktree would be in a new one of that name. */
export async function forgetEnvrcs(repository: Repository, worktree: Worktree): Promise<void> {
  for (const path of await findEnvrcs(repository, worktree)) {
    const loading = { cwd: dirname(join(worktree.path, path)), signal: undefined, warn: () => {} };
    const { stdout } = await ask(['direnv', 'status'], unbound(repository.env), loading);
    // Not `direnv deny`, which newer versions remember.
    const [, found, record] = /^Found RC path (.*)$[\s\S]*^Found RC allowPath (.*)$/m.exec(stdout) ?? [];
    if (record && found === join(worktree.path, path)) await rm(record, { force: true });
  }
}

/** Allows each .envrc that the user has allowed in the main checkout, and loads the one that applies. */
export async function loadDirenv(
  repository: Repository,
  worktree: Worktree,
  envrcs: string[],
  env: Environment,
  loading: Loading,
): Promise<Environment> {
  let applies: { folder: string; path: string; isAllowed: boolean } | undefined;
  for (const path of envrcs) {
    const [ours, theirs] = [join(worktree.path, path), join(repository.project.root, path)];
    const verdict = await verdictOn(ours, env, loading);
    const inherits =
      verdict === 'unknown' &&
      (await isSameAsInMain(repository, worktree, path)) &&
      (await verdictOn(theirs, env, loading)) === 'allowed';
    if (inherits) await ask(['direnv', 'allow', ours], env, loading);
    const folder = dirname(ours);
    if (isWithin(loading.cwd, folder) && isWithin(folder, applies?.folder ?? '/'))
      applies = { folder, path, isAllowed: inherits || verdict === 'allowed' };
  }
  if (applies?.isAllowed) return withChanges(EXPORT, env, loading);
  if (applies && repository.env.DIRENV_DIR)
    loading.warn(
      `${applies.path} is not loaded: you have not allowed it as it is here. Read it, then run: direnv allow`,
    );
  return env;
}
