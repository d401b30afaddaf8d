import { realpath } from 'node:fs/promises';
import { delimiter, dirname, resolve } from 'node:path';
import { mapValues } from 'es-toolkit';
import { type Environment, unbound } from '../../base/environment.ts';
import { HOME_VARIABLES } from '../../base/known-agents.ts';
import type { Git } from '../../git/git.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { findEnvrcs, loadDirenv, unloadDirenv } from './direnv.ts';
import { gitVariables } from './git-config.ts';
import type { LoaderContext } from './loader.ts';
import { findMiseConfigs, loadMise } from './mise.ts';
import { withOwnPython } from './python.ts';
import { checkoutsOf, type Relocate, relocator } from './relocate.ts';

/** These name what is the user's and not the project's, such as a login, even where that lies in a checkout. */
const NEVER_RELOCATED =
  /^(SPINNEY_|XDG_|DIRENV_|GIT_CONFIG)|^(HOME|SHELL|TMPDIR|GNUPGHOME|SSH_AUTH_SOCK|GIT_CEILING_DIRECTORIES|MISE_TRUSTED_CONFIG_PATHS)$/;

/** These installers find the shared hooks without asking git, so nothing else would tell that it was them. */
const NO_HOOK_INSTALLS = { SKIP_INSTALL_SIMPLE_GIT_HOOKS: '1', YORKIE_SKIP_INSTALL: '1', HUSKY_SKIP_INSTALL: '1' };

interface EnvironmentOptions extends Partial<Pick<LoaderContext, 'cwd' | 'signal' | 'warn'>> {
  /** Adds the caller's own variables, early enough for an .envrc to use them. */
  adapt?(env: Environment): Environment | Promise<Environment>;
}

/** A shell keeps the spelling by which the user came to a folder, and tools copy it into their variables. */
async function aliasesIn(env: Environment, checkouts: string[]): Promise<string[]> {
  const folders = new Set<string>();
  for (const path of Object.values(env).flatMap((value) => value.split(delimiter))) {
    for (let at = path; at.startsWith('/') && at !== dirname(at); at = dirname(at)) folders.add(at);
  }
  const places = await Promise.all([...folders].map((folder) => realpath(folder).catch(() => '')));
  return [...folders].filter((folder, index) => resolve(folder) === folder && checkouts.includes(places[index] ?? ''));
}

function relocated(env: Environment, relocate: Relocate): Environment {
  const stays = (name: string): boolean => NEVER_RELOCATED.test(name) || HOME_VARIABLES.includes(name);
  return mapValues(env, (value, name) => (stays(name) ? value : relocate(value)));
}

/** Whether working out its environment runs a program of the project's, which may take any time. */
export async function hasEnvironmentToLoad(repository: Repository, worktree: Worktree): Promise<boolean> {
  const found = await Promise.all([findEnvrcs(repository, worktree), findMiseConfigs(repository, worktree)]);
  return found.flat().length > 0;
}

/**
 * The environment of all that runs in a worktree: panes, setup, checks and hooks. It is the client's, as it would be
 * had the user's shell come to this worktree, so nothing in it leads to another checkout's code, tools or data.
 */
export async function worktreeEnvironment(
  repository: Repository,
  worktree: Worktree,
  { adapt = (env) => env, cwd = worktree.path, signal, warn = () => {} }: EnvironmentOptions = {},
): Promise<Environment> {
  const context = { repository, worktree, cwd, signal, warn };
  const client = unbound(repository.env);
  const [aliases, envrcs, miseConfigs] = await Promise.all([
    aliasesIn(client, checkoutsOf(repository)),
    findEnvrcs(repository, worktree),
    findMiseConfigs(repository, worktree),
  ]);
  const relocate = relocator(repository, worktree, aliases);
  const own = {
    SPINNEY_PROJECT: repository.project.root,
    SPINNEY_WORKTREE: worktree.path,
    SPINNEY_BRANCH: worktree.branch,
    ...(worktree.port && { SPINNEY_PORT: `${worktree.port.first}` }),
    ...(worktree.composeProject && { COMPOSE_PROJECT_NAME: worktree.composeProject }),
  };

  let env = await unloadDirenv(client, envrcs, relocate, context);
  env = relocated(await withOwnPython(env, worktree, relocate, cwd), relocate);
  env = { ...NO_HOOK_INSTALLS, ...own, ...(await adapt(env)) };
  env = await loadMise(miseConfigs, env, context);
  env = await loadDirenv(envrcs, env, context);
  // Again, since those files may spell out the main checkout's path, or one Compose project for everyone.
  env = { ...relocated(env, relocate), ...own };
  return { ...env, ...(await gitVariables(repository, worktree, env)) };
}

/** For a git command that runs the user's hooks in a worktree. */
export async function gitWithHooks(repository: Repository, worktree: Worktree): Promise<Git> {
  return repository.git.inEnvironment(await worktreeEnvironment(repository, worktree)).at(worktree.path);
}
