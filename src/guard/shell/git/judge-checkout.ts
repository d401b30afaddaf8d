// The git commands that would change another checkout, or destroy work even when run in the session's own worktree.
import { join, resolve } from 'node:path';
import { isWithin } from '../../../base/files.ts';
import { entryAt, realOrGiven, textAt } from '../../disk.ts';
import {
  type Checkout,
  type IsolatedPaths,
  isForeign,
  isOurCheckout,
  nameOf,
  type OwnWorktree,
  ownerOf,
} from '../../project-paths.ts';
import type { Denial } from '../../tool-call.ts';
import { coversAll } from '../judge-removal.ts';
import { Options } from '../options.ts';
import { type Arg, known, located } from '../state.ts';
import { asksForHelp, type GitCall, stashVerb } from './call.ts';
import { REBASE_SYNTAX } from './refs.ts';

const LEAVE_IT = 'Leave that to the user, who has "spinney merge" and "spinney discard".';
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

/** Of the commands that can do no other harm. */
function discardsAllEdits(call: GitCall, context: Context): boolean {
  const { subcommand, args } = call;
  const valued = subcommand === 'restore' ? '-s --source --conflict --pathspec-from-file' : undefined;
  const options = new Options(args, { valued });
  const isForced = options.has('-f --force');
  if (subcommand === 'read-tree') return options.has('--reset') && options.has('-u');
  if (subcommand === 'checkout-index') return isForced && options.has('-a --all') && !options.has('--prefix');
  const onlyUnstages = options.has('-S --staged') && !options.has('-W --worktree');
  const restores = subcommand === 'restore' && !onlyUnstages && !options.has('-p --patch');
  const removes = subcommand === 'rm' && isForced && !options.has('--cached -n --dry-run');
  return (restores || removes) && isWholeTree(options.operands, call, context);
}

function judgeOwnWorktree(call: GitCall, context: Context): Denial | undefined {
  if (leavesBranch(call, context)) return BRANCH_CHANGE;
  const { subcommand, args } = call;
  if (subcommand === 'stash') return harmOfStash(call, context);
  if (subcommand === 'checkout') return harmOfCheckout(call, context);
  if (subcommand === 'switch') return harmOfSwitch(call, context);
  const options = new Options(args, { valued: subcommand === 'clean' ? '-e --exclude' : undefined });
  if (subcommand === 'reset' && options.has('--hard')) return HARD_RESET;
  if (subcommand === 'clean' && options.has('-x -X') && !options.has('-n --dry-run'))
    return options.operands.length === 0 || isWholeTree(options.operands, call, context) ? CLEAN_IGNORED : undefined;
  return discardsAllEdits(call, context) ? WHOLE_TREE : undefined;
}

function isPrunable({ path, admin }: Checkout): boolean {
  return admin !== undefined && !entryAt(join(admin, 'locked')) && !entryAt(join(path, '.git'));
}

function judgeWorktreeCommand({ args, cwd, checkouts }: GitCall, project: IsolatedPaths): Denial | undefined {
  const options = new Options(args, { valued: '--expire' });
  const [verb, name] = options.operands;
  const all = [project.own, ...project.others];
  const isOurs = checkouts.length === 0 || checkouts.some((top) => isOurCheckout(top, project));
  if (verb === 'prune') {
    const lost = isOurs && !options.has('-n --dry-run') && all.find((each) => each.isSession && isPrunable(each));
    if (!lost) return undefined;
    const hint = 'Run "git worktree repair" in its folder, or leave it to the user.';
    return { reason: `It would make git forget a session's worktree (${lost.path}).`, hint };
  }
  if ((verb !== 'remove' && verb !== 'move') || name === undefined) return undefined;
  const path = realOrGiven(located(name, cwd ?? project.own.path) ?? name);
  // Git also knows a worktree by the end of its path.
  const hit = all.find((each) => each.path === path || (isOurs && each.path.endsWith(`/${name}`)));
  if (hit === project.own) return { reason: `It would ${verb} this session's own worktree.`, hint: LEAVE_IT };
  // Git itself refuses to remove work unless forced, and this may be a worktree that the agent added for a moment.
  if (!hit || (!hit.isSession && verb === 'remove' && !options.has('-f --force'))) return undefined;
  const hint = hit.isSession ? LEAVE_IT : 'If you added it yourself, run "git worktree remove" without --force.';
  return { reason: `It would ${verb} another worktree (${hit.path}).`, hint };
}

/** Branches, remotes and settings are shared, whichever checkout git runs in: see judge-repository.ts. */
const CHANGING = new Set(
  `add am checkout checkout-index cherry-pick clean commit filter-branch merge mv pull read-tree rebase reset restore
  revert rm stage switch update-index update-ref`.split(/\s+/),
);

/** For these, `-n` is short for `--dry-run`. */
const HAS_DRY_RUN = new Set(['add', 'clean', 'mv', 'rm']);

/** Whether it changes the files, the index or the HEAD of the checkout that it runs in. */
function changesCheckout(call: GitCall): boolean {
  const { subcommand = '', args } = call;
  const options = new Options(args, { valued: '-m --message -e --exclude' });
  const [verb = ''] = options.operands;
  if (subcommand === 'stash') return !/^(list|show|create)$/.test(stashVerb(call) ?? '');
  if (subcommand === 'apply') return options.has('--apply') || !options.has('--check --stat --numstat --summary');
  if (subcommand === 'symbolic-ref') return options.operands.length > 1;
  if (['bisect', 'sparse-checkout', 'submodule'].includes(subcommand))
    return !/^(|log|view|visualize|list|status|summary|foreach)$/.test(verb);
  const isDryRun = args.includes('--dry-run') || (HAS_DRY_RUN.has(subcommand) && options.has('-n'));
  return CHANGING.has(subcommand) && !isDryRun;
}

export function judgeCheckout(call: GitCall, script: string, project: IsolatedPaths): Denial | undefined {
  const { subcommand, checkouts } = call;
  const { own } = project;
  if (asksForHelp(call)) return undefined;
  if (subcommand === 'worktree') return judgeWorktreeCommand(call, project);
  const foreign = checkouts.map((top) => ownerOf(top, project)).find(isForeign);
  if (foreign && changesCheckout(call)) {
    const hint = `Run it in ${own.path}. Spinney merges your branch when the user says so.`;
    return { reason: `"git ${subcommand}" would change ${nameOf(foreign)}, which this session may not do.`, hint };
  }
  if (checkouts.length > 0 && !checkouts.includes(own.path)) return undefined;
  const harm = judgeOwnWorktree(call, { own, script });
  if (!harm || checkouts.length > 0) return harm;
  return { ...harm, hint: `${harm.hint} If it is meant for another repository, spell out that folder's path.` };
}
