import { delimiter, dirname, join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { findConfigs, isSameAsInMain, type LoaderContext, runLoader, withChanges } from './loader.ts';

export const MISE_CONFIGS = [
  ...['mise.toml', 'mise.local.toml'].flatMap((name) => [name, `.${name}`, `.config/${name}`]),
  ...['mise', '.mise', '.config/mise'].map((folder) => `${folder}/config.toml`),
];

export function findMiseConfigs(repository: Repository, worktree: Worktree): Promise<string[]> {
  return findConfigs(repository, worktree, 'mise', MISE_CONFIGS);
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
