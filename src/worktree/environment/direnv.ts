import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Environment, unbound } from '../../base/environment.ts';
import { isWithin } from '../../base/files.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { findConfigs, isSameAsInMain, type LoaderContext, runLoader, withChanges } from './loader.ts';
import type { Relocate } from './relocate.ts';

const STATUS = ['direnv', 'status'];
const EXPORT = ['direnv', 'export', 'json'];

export function findEnvrcs(repository: Repository, worktree: Worktree): Promise<string[]> {
  return findConfigs(repository, worktree, 'direnv', ['.envrc']);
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
  return withChanges(EXPORT, env, { ...context, cwd: '/' });
}

async function verdictOn(
  envrc: string,
  env: Environment,
  context: LoaderContext,
): Promise<'allowed' | 'denied' | 'unknown'> {
  const { stdout } = await runLoader(STATUS, env, dirname(envrc), context.signal);
  // Since 2.33 it answers with a number.
  const [, answer = ''] = /^Found RC allowed (\w+)$/m.exec(stdout) ?? [];
  return ['true', '0'].includes(answer) ? 'allowed' : answer === '2' ? 'denied' : 'unknown';
}

/** direnv goes by path and content, so what was allowed in an earlier worktree would be in a new one of that name. */
export async function forgetEnvrcs(repository: Repository, worktree: Worktree): Promise<void> {
  for (const path of await findEnvrcs(repository, worktree)) {
    const { stdout } = await runLoader(STATUS, unbound(repository.env), dirname(join(worktree.path, path)));
    // Not `direnv deny`, which newer versions remember.
    const [, found, record] = /^Found RC path (.*)$[\s\S]*^Found RC allowPath (.*)$/m.exec(stdout) ?? [];
    if (record && found === join(worktree.path, path)) await rm(record, { force: true });
  }
}

/** Allows each .envrc that the user has allowed in the main checkout, and loads the one that applies. */
export async function loadDirenv(envrcs: string[], env: Environment, context: LoaderContext): Promise<Environment> {
  const { repository, worktree, cwd, signal } = context;
  let applies: { folder: string; path: string; isAllowed: boolean } | undefined;
  for (const path of envrcs) {
    const [ours, theirs] = [join(worktree.path, path), join(repository.project.root, path)];
    const verdict = await verdictOn(ours, env, context);
    const inherits =
      verdict === 'unknown' &&
      (await isSameAsInMain(context, path)) &&
      (await verdictOn(theirs, env, context)) === 'allowed';
    if (inherits) await runLoader(['direnv', 'allow', ours], env, cwd, signal);
    const folder = dirname(ours);
    if (isWithin(cwd, folder) && isWithin(folder, applies?.folder ?? '/'))
      applies = { folder, path, isAllowed: inherits || verdict === 'allowed' };
  }
  if (applies?.isAllowed) return withChanges(EXPORT, env, context);
  if (applies && repository.env.DIRENV_DIR)
    context.warn(
      `${applies.path} is not loaded: you have not allowed it as it is here. Read it, then run: direnv allow`,
    );
  return env;
}
