// The commands that a git command stands for, or runs.

import { stepsOf } from '../interpreter.ts';
import { Options } from '../options.ts';
import { type Arg, known, type Step, withVariables } from '../state.ts';
import type { GitCall } from './call.ts';
import { REBASE_SYNTAX } from './refs.ts';

/** No alias can replace one of git's own commands, so these need no look-up. */
const COMMON = new Set(
  `add am apply archive bisect blame branch cat-file check-ignore checkout cherry cherry-pick clean clone commit config
  describe diff diff-tree fetch for-each-ref format-patch fsck grep help init log ls-files ls-remote ls-tree merge
  merge-base merge-tree mv pull push range-diff rebase reflog remote reset restore rev-list rev-parse revert rm shortlog
  show show-ref stash status submodule switch symbolic-ref tag update-index update-ref version worktree`.split(/\s+/),
);
const WORD = /(?:"[^"]*"|'[^']*'|\S)+/g;

/** Git runs a script at the top of the checkout, and hands its own `-c` down to it. */
function stepsOfScript(script: string, parameters: Arg[], call: GitCall): Step[] {
  const quoted = call.overrides.map((each) => `'${each.replaceAll("'", "'\\''")}'`);
  const shell = withVariables(call.shell, quoted.length > 0 ? [['GIT_CONFIG_PARAMETERS', quoted.join(' ')]] : []);
  return stepsOf(script, { ...shell, cwd: call.checkouts.at(-1), parameters }, call.env);
}

export function stepsBehindGit(call: GitCall): Step[] {
  const { subcommand, args, globals, shell, input } = call;
  if (subcommand === 'rebase') {
    const scripts = known(new Options(args, REBASE_SYNTAX).values('-x --exec'));
    return scripts.flatMap((script) => stepsOfScript(script, [], call));
  }
  if (subcommand === undefined || COMMON.has(subcommand)) return [];
  const alias = call.config.value(`alias.${subcommand.toLowerCase()}`);
  if (!alias) return [];
  if (alias.startsWith('!')) return stepsOfScript(`${alias.slice(1)} "$@"`, args, call);
  const words = (alias.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  return [{ kind: 'run', program: 'git', args: [...globals, ...words, ...args], shell, input }];
}
