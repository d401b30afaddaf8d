// The git commands that would destroy work even when run in the session's own worktree.
import { resolve } from 'node:path';
import { isWithin } from '../../../base/files.ts';
import { entryAt, textAt } from '../../disk.ts';
import type { Denial } from '../../findings.ts';
import type { OwnWorktree } from '../../project-paths.ts';
import { coversAll } from '../judge-removal.ts';
import { Options } from '../options.ts';
import { type Arg, known } from '../state.ts';
import type { GitCall } from './call.ts';
import { stashVerb } from './changes.ts';
import { REBASE_SYNTAX } from './refs.ts';

const HARD_RESET: Denial = {
  reason: '"git reset --hard" would throw away all uncommitted work in this worktree.',
  hint: 'Use "git restore -- FILE" for single files, or "git reset --keep" or "git revert" for commits.',
};
const CLEAN_IGNORED: Denial = {
  reason: '"git clean -x" would delete the ignored files that this worktree needs, such as .env and its dependencies.',
  hint: 'Name what is to go, as in "git clean -fdx -- dist".',
};
const STASH_IGNORED: Denial = {
  reason:
    '"git stash --all" would move this worktree\'s .env and dependencies into the stash that all worktrees share.',
  hint: 'Set work aside with a commit.',
};
const CLEAR_STASH: Denial = {
  reason:
    '"git stash clear" would delete what the user and other agents have stashed, since all worktrees share one stash.',
  hint: 'Find your own entry with "git stash list", and remove it with "git stash drop ENTRY".',
};
const WHOLE_TREE: Denial = {
  reason: 'It acts on the whole tree, and would throw away all uncommitted work in this worktree.',
  hint: 'Name the files, as in "git restore -- FILE".',
};
const BRANCH_CHANGE: Denial = {
  reason: "It would take this worktree off the session's branch, which is the one that Spinney merges.",
  hint: 'Stay on this branch. Read another with "git show BRANCH:FILE", and restore a file with "git checkout -- FILE".',
};

const EXCLUDING = /^:(\/?[!^]|\([^)]*exclude)/;
const FROM_TOP = /^:(\/|\([^)]*top[^)]*\))/;

interface Context {
  own: OwnWorktree;
  /** The whole command line. */
  script: string;
}

function isWholeTree(pathspecs: Arg[], { cwd }: GitCall, { own, script }: Context): boolean {
  const from = cwd && isWithin(cwd, own.path) ? cwd : own.path;
  const included = pathspecs.filter((spec) => !EXCLUDING.test(spec ?? ''));
  // With nothing but exclusions, git starts from everything.
  const paths = known(included.length === 0 && pathspecs.length > 0 ? ['.'] : included).map((spec) => {
    const path = spec.replace(/^:(\/|\([^)]*\))?/, '').replace(/(^|\/)(\*+\/?)+$/, '$1');
    return resolve(FROM_TOP.test(spec) ? own.path : from, path);
  });
  return paths.some((path) => isWithin(own.path, path)) || coversAll(paths, own.path, script);
}

/** Going back to the session's branch is no harm either. */
function staysOnBranch(target: Arg, { admin, branch }: OwnWorktree): boolean {
  if (target === undefined) return false;
  if (target === 'HEAD' || target === '@' || target === branch) return true;
  return admin !== undefined && textAt(`${admin}/HEAD`)?.trimEnd() === `ref: refs/heads/${target}`;
}

/** Only git can tell `git checkout FILE` from `git checkout BRANCH`, and where both exist it takes the branch. */
function namesOnlyFiles(name: Arg, { ask, cwd }: GitCall): boolean {
  if (name === undefined || name.startsWith('-')) return false;
  if (ask('rev-parse', '--verify', '--quiet', `${name}^{commit}`)) return false;
  return Boolean((cwd && entryAt(resolve(cwd, name))) || ask('ls-files', '--', name));
}

function harmOfCheckout(call: GitCall, context: Context): Denial | undefined {
  const options = new Options(call.args, { valued: '-b -B --orphan --conflict --pathspec-from-file' });
  const { operands, dashesAt } = options;
  if (options.has('-b -B --orphan -d --detach -t --track')) return BRANCH_CHANGE;
  if (options.has('-p --patch --pathspec-from-file')) return undefined;
  if (isWholeTree(operands.slice(dashesAt), call, context)) return WHOLE_TREE;
  if (operands.length > (dashesAt ?? 1)) return undefined;
  const [target] = operands;
  if (operands.length === 0 || staysOnBranch(target, context.own))
    return options.has('-f --force') ? WHOLE_TREE : undefined;
  return dashesAt === undefined && namesOnlyFiles(target, call) ? undefined : BRANCH_CHANGE;
}

function harmOfSwitch({ args }: GitCall, { own }: Context): Denial | undefined {
  const options = new Options(args, { valued: '--conflict' });
  if (options.has('-f --discard-changes') || args.includes('--force')) return WHOLE_TREE;
  const leaves = options.has('-c -C --create --force-create --orphan -d --detach -t --track');
  return leaves || options.operands.some((target) => !staysOnBranch(target, own)) ? BRANCH_CHANGE : undefined;
}

function harmOfRestore(call: GitCall, context: Context): Denial | undefined {
  const options = new Options(call.args, { valued: '-s --source --conflict --pathspec-from-file' });
  const onlyUnstages = options.has('-S --staged') && !options.has('-W --worktree');
  if (onlyUnstages || options.has('-p --patch')) return undefined;
  return isWholeTree(options.operands, call, context) ? WHOLE_TREE : undefined;
}

function harmOfRemove(call: GitCall, context: Context): Denial | undefined {
  const options = new Options(call.args);
  if (!options.has('-f --force') || options.has('--cached -n --dry-run')) return undefined;
  return isWholeTree(options.operands, call, context) ? WHOLE_TREE : undefined;
}

function harmOfClean(call: GitCall, context: Context): Denial | undefined {
  const options = new Options(call.args, { valued: '-e --exclude' });
  if (!options.has('-x -X') || options.has('-n --dry-run')) return undefined;
  return options.operands.length === 0 || isWholeTree(options.operands, call, context) ? CLEAN_IGNORED : undefined;
}

function harmOfStash(call: GitCall, context: Context): Denial | undefined {
  const verb = stashVerb(call);
  if (verb === 'clear') return CLEAR_STASH;
  const options = new Options(call.args.slice(call.args[0] === verb ? 1 : 0), { valued: '-m --message' });
  if (!options.has('-a --all') || options.has('--pathspec-from-file')) return undefined;
  // What follows "save" is a message.
  const pathspecs = verb === 'save' ? [] : options.operands;
  return pathspecs.length === 0 || isWholeTree(pathspecs, call, context) ? STASH_IGNORED : undefined;
}

/** The less usual ways to leave the branch, or to rename or delete it. */
function leavesBranch({ subcommand, args }: GitCall, { own }: Context): boolean {
  const options = new Options(args, REBASE_SYNTAX);
  const [first, second] = options.operands;
  const count = options.operands.length;
  if (subcommand === 'rebase') return count === 2 && !staysOnBranch(second, own);
  if (subcommand === 'branch') return options.has('-m -M --move') && (count === 1 || first === own.branch);
  if (subcommand === 'stash') return first === 'branch';
  const ownRef = `refs/heads/${own.branch}`;
  if (first !== 'HEAD' && first !== ownRef) return false;
  if (subcommand === 'update-ref') return options.has('-d') || (first === 'HEAD' && options.has('--no-deref'));
  return subcommand === 'symbolic-ref' && count === 2 && second !== ownRef;
}

export function judgeOwnWorktree(call: GitCall, context: Context): Denial | undefined {
  if (leavesBranch(call, context)) return BRANCH_CHANGE;
  const options = new Options(call.args);
  switch (call.subcommand) {
    case 'reset':
      return options.has('--hard') ? HARD_RESET : undefined;
    case 'read-tree':
      return options.has('--reset') && options.has('-u') ? WHOLE_TREE : undefined;
    case 'checkout-index':
      return options.has('-a --all') && options.has('-f --force') && !options.has('--prefix') ? WHOLE_TREE : undefined;
    case 'clean':
      return harmOfClean(call, context);
    case 'stash':
      return harmOfStash(call, context);
    case 'checkout':
      return harmOfCheckout(call, context);
    case 'switch':
      return harmOfSwitch(call, context);
    case 'restore':
      return harmOfRestore(call, context);
    case 'rm':
      return harmOfRemove(call, context);
    default:
      return undefined;
  }
}
