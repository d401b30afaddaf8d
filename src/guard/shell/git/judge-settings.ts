// The git commands that write settings which the main checkout reads too.
import { join } from 'node:path';
import { homeOf } from '../../../base/user-folders.ts';
import { realOrGiven } from '../../disk.ts';
import { judgeWrite } from '../../judge-write.ts';
import type { IsolatedPaths } from '../../project-paths.ts';
import type { Denial } from '../../tool-call.ts';
import { Options } from '../options.ts';
import { known, located } from '../state.ts';
import type { GitCall } from './call.ts';
import { BRANCH_SYNTAX } from './refs.ts';

const FOR_ONE_COMMAND = 'Set it for one command, as in "git -c KEY=VALUE …", or ask the user to change it.';
const SHARED = "It would change git's settings for the main checkout and every other worktree.";

export const REPOSITORY_SETTINGS: Denial = { reason: SHARED, hint: 'Ask the user to run it.' };
const SETTING: Denial = { reason: SHARED, hint: FOR_ONE_COMMAND };
const REMOTE: Denial = {
  reason: SHARED,
  hint: 'Use the URL itself, as in "git fetch URL BRANCH", or ask the user to change the remotes.',
};
const UPSTREAM: Denial = {
  reason: `${SHARED} A push could then go to a branch that is not this session's.`,
  hint: 'Name the other branch each time, as in "git rebase origin/main". Publish yours with "git push -u origin HEAD".',
};
export const USER_SETTINGS: Denial = {
  reason: "It would change git's settings for all of the user's repositories.",
  hint: FOR_ONE_COMMAND,
};

/** By subcommand, the verbs that write the repository's settings or hooks. */
const WRITING_VERBS = new Map([
  ['submodule', /^(deinit|set-url)$/],
  ['refs', /^migrate$/],
  ['lfs', /^(install|uninstall|update)$/],
]);

function writesConfig(options: Options): boolean {
  const { operands } = options;
  const [verb = ''] = operands;
  if (options.has('--get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool -l --list')) return false;
  if (options.has('-e --edit --unset --unset-all --remove-section --rename-section')) return true;
  return verb === 'edit' || (operands.length > 1 && verb !== 'get' && verb !== 'list');
}

function usersFiles(env: NodeJS.ProcessEnv): string[] {
  const xdg = join(env.XDG_CONFIG_HOME || join(homeOf(env), '.config'), 'git/config');
  return known([env.GIT_CONFIG_GLOBAL, join(homeOf(env), '.gitconfig'), xdg, '/etc/gitconfig']).map(realOrGiven);
}

function judgeConfig(call: GitCall, isOurs: boolean, project: IsolatedPaths): Denial | undefined {
  const valued = '-f --file --blob -t --type --default --comment --value --url';
  const options = new Options(call.args, { valued });
  if (!writesConfig(options)) return undefined;
  const { variables } = call.shell;
  if (options.has('--system')) return USER_SETTINGS;
  const home = variables.get('HOME');
  const files = options.has('--global')
    ? [variables.get('GIT_CONFIG_GLOBAL') || (home && join(home, '.gitconfig'))]
    : [...known([variables.get('GIT_CONFIG') || undefined]), ...options.values('-f --file')];
  if (files.length > 0) {
    const path = located(files.at(-1), call.cwd ?? project.own.path);
    if (!path) return undefined;
    if (usersFiles(call.env).includes(realOrGiven(path))) return USER_SETTINGS;
    const denial = judgeWrite(path, project);
    return denial && { ...denial, hint: FOR_ONE_COMMAND };
  }
  // Without the extension, `--worktree` means the shared file.
  const isPrivate =
    options.has('--worktree') &&
    call.checkouts.every((top) => top === project.own.path || top === project.secondWorktree) &&
    call.config.isOn('extensions.worktreeconfig');
  return isOurs && !isPrivate ? SETTING : undefined;
}

/** `isOurs` says that the call runs in the project's repository. */
export function judgeSettings(call: GitCall, isOurs: boolean, project: IsolatedPaths): Denial | undefined {
  const { subcommand = '', args } = call;
  const [verb = ''] = new Options(args).operands;
  if (subcommand === 'config') return judgeConfig(call, isOurs, project);
  if (subcommand === 'maintenance' && /^(start|stop|register|unregister)$/.test(verb)) return USER_SETTINGS;
  if (!isOurs) return undefined;
  if (subcommand === 'remote') return /^(add|rename|remove|rm|set-url|set-branches)$/.test(verb) ? REMOTE : undefined;
  if (subcommand === 'branch') {
    const upstreams = new Options(args, BRANCH_SYNTAX).values('-u --set-upstream-to');
    return upstreams.every((upstream) => upstream?.endsWith(`/${project.own.branch}`)) ? undefined : UPSTREAM;
  }
  return WRITING_VERBS.get(subcommand)?.test(verb) ? REPOSITORY_SETTINGS : undefined;
}
