import { join, resolve } from 'node:path';
import { difference, intersection } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import { MOVE_GUARD_SCRIPT } from '../../base/install.ts';
import { hooksFolder } from '../../base/project.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import { type HookSettings, hookCommand, readHookSettings, type Setting, settingVariables } from '../../git/config.ts';
import type { Git, GitResult } from '../../git/git.ts';
import { branchRef, currentBranch, listCheckouts, unfinishedIn } from '../../git/refs.ts';
import { PLAIN_FETCH } from '../../git/remotes.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { changedFiles, pathsOf } from '../../git/trees.ts';
import { installScript, shimFolder } from '../environment/git-config.ts';
import type { Repository } from '../repository.ts';
import { foreignAdminOf } from '../store/admin-folder.ts';
import type { Uncommitted, Worktree } from '../store/records.ts';
import { findCopied, makeWay, pathsIn, putBack } from './copied-work.ts';
import { fingerprintsOf, forgetMove, type MoveRecord, openMoveFile, rollBackMove } from './move-rollback.ts';

/** To claim. There is one move at a time, and one record of it. */
export const TARGETS = 'targets';

/** Each of these overrides a default or a setting that would overwrite a file, use the stash, or not move at all. */
export const CAREFUL_MERGE = ['--no-overwrite-ignore', '--no-autostash', '--no-squash', '--quiet'];
/** Like a fast-forward, it keeps unrelated edits and refuses to overwrite any. A reset would take ignored files. */
const CAREFUL_SWITCH = ['--no-overwrite-ignore', '--no-recurse-submodules', '--no-track', '--quiet'];

/** A move that is cancelled still gets this long, since only one that is stuck is worth cutting off halfway. */
const CANCEL_GRACE_MS = 2000;

/** Runs the user's hook that follows a move. It changes nothing of ours, so it needs no lock. */
export type MoveHook = (signal?: AbortSignal) => Promise<void>;

export interface Moved {
  runHook?: MoveHook;
}

type MovePlan = Pick<MoveRecord, 'target' | 'expected' | 'commit' | 'isBack' | 'replaced'>;

export interface Move extends MovePlan {
  /** What the user asked for. */
  verb: 'merge' | 'undo';
}

export class WouldOverwrite extends SpinneyError {
  constructor(
    private readonly verb: Move['verb'],
    private readonly checkout: string,
    files: string[],
  ) {
    super(
      'target-blocked',
      `The ${verb} would overwrite ${plural(files.length, 'file')} of yours in ${checkout}, so nothing was changed.`,
      `Commit them or move them aside, then ${verb} again.`,
      files,
    );
  }

  only(files: string[]): WouldOverwrite {
    return new WouldOverwrite(this.verb, this.checkout, files);
  }
}

function commandFor({ target, commit, isBack }: MovePlan, isCheckedOut: boolean): string[] {
  if (!isCheckedOut) {
    // Unlike update-ref, a fetch from ourselves refuses a branch that some worktree is rebasing.
    return [...PLAIN_FETCH, '--no-auto-gc', '--no-prune', '.', `${isBack ? '+' : ''}${commit}:${branchRef(target)}`];
  }
  return isBack
    ? ['switch', ...CAREFUL_SWITCH, `--force-create=${target}`, commit]
    : ['merge', '--ff-only', ...CAREFUL_MERGE, commit];
}

async function hasArrived(git: Git, { expected, commit, isBack }: MovePlan, now: string | undefined): Promise<boolean> {
  if (!now || now === commit) return now === commit;
  return isBack && expected ? !(await git.isAncestor(expected, now)) : git.isAncestor(commit, now);
}

/** Leaves a checkout as it was before a move that was cut off, unless git got as far as moving the branch. */
export async function settleInterruptedMove(repository: Repository): Promise<void> {
  const { project, git } = repository;
  const record = (await openMoveFile(project)).data.move;
  if (!record) return;
  const { target, commit } = record;
  const [now, survives] = await Promise.all([git.commitOf(branchRef(target)), git.commitOf(commit)]);
  const checkout = await checkoutOf(git, target);
  const isInterrupted = survives && !(await hasArrived(git, record, now));
  if (isInterrupted && checkout && (await exists(checkout)) && !(await foreignAdminOf(project, checkout))) {
    const there = git.at(checkout);
    // What a merge or a rebase of the user's has written since would look like ours.
    const isBusy = await unfinishedIn(git, await there.run(['rev-parse', '--absolute-git-dir']));
    const stillChanged = isBusy ? [] : await rollBackMove(project, there, record);
    if (stillChanged.length > 0) throw damaged(target, 'merge', checkout, stillChanged);
  }
  if (record.replaced && checkout && (await exists(checkout)) && !(await foreignAdminOf(project, checkout)))
    await putBack(project, git.at(checkout), record.replaced);
  await forgetMove(project);
}

function damaged(target: string, verb: Move['verb'], checkout: string, files: string[], stderr = ''): SpinneyError {
  return new SpinneyError(
    'target-damaged',
    `git failed while updating ${checkout}, and ${plural(files.length, 'file')} there could not be put back. ${target} has not moved.`,
    `Put right what git reports, run "git restore" on those files, which held no edits of yours, and ${verb} again.`,
    [...files, ...nonEmptyLines(stderr)],
  );
}

export async function checkoutOf(git: Git, target: string): Promise<string | undefined> {
  return (await listCheckouts(git)).find(({ branch }) => branch === target)?.path;
}

/** What can make way in the target's checkout for these worktrees' work, since they began with a copy of it. */
export async function findReplaced(
  { project, git }: Repository,
  target: string,
  worktrees: Worktree[],
  commit: string,
): Promise<Uncommitted | undefined> {
  const copies = worktrees.flatMap(({ copiedWork }) => copiedWork ?? []);
  const checkout = copies.length > 0 ? await checkoutOf(git, target) : undefined;
  const isUsable = checkout && (await exists(checkout)) && !(await foreignAdminOf(project, checkout));
  return isUsable ? findCopied(project, git.at(checkout), copies, commit) : undefined;
}

/** Finds the usual reason for a move to be refused, so that it need not come after a long check. The move decides. */
export async function requireNoEditsInTheWay(
  repository: Repository,
  target: string,
  { from, to }: Record<'from' | 'to', string>,
  worktrees: Worktree[],
): Promise<void> {
  const { git } = repository;
  const checkout = await checkoutOf(git, target);
  if (!checkout || !(await exists(checkout))) return;
  const [changes, changing] = await Promise.all([readChanges(git.at(checkout)), changedFiles(git, from, to)]);
  const edits = changes.edited.filter(({ unstaged, deleted, submodule }) => unstaged && !deleted && !submodule);
  const replaced = await findReplaced(repository, target, worktrees, to);
  const own = difference([...pathsOf(edits), ...changes.untracked], replaced ? await pathsIn(git, replaced) : []);
  const inTheWay = intersection(changing, own);
  if (inTheWay.length > 0) throw new WouldOverwrite('merge', checkout, inTheWay);
}

async function requireUsable({ project }: Repository, { target, verb }: Move, checkout: string): Promise<void> {
  const blocked = (why: string, hint: string): SpinneyError =>
    new SpinneyError('target-blocked', `${target} is checked out in ${checkout}, which ${why}.`, hint);
  if (!(await exists(checkout)))
    throw blocked('is missing', `Bring that folder back, or drop it with "git worktree remove", then ${verb} again.`);
  if (await foreignAdminOf(project, checkout)) {
    const hint = `If this is a copy of that one, ${verb} there.`;
    throw blocked('belongs to another repository, so nothing was changed', hint);
  }
}

/** Where git makes a move: the target's checkout, if it has one. */
interface Site {
  git: Git;
  isCheckout: boolean;
  /** The user's hooks there: their folder, and those that are set in the config. */
  hooksPath: string;
  configured: HookSettings['configured'];
}

/** Runs the command of a move. bin/move-guard holds git to that very move, and the user's hooks wait until after it. */
async function runGuarded({ project, env, signal }: Repository, site: Site, plan: MovePlan): Promise<GitResult> {
  const { git, isCheckout, hooksPath, configured } = site;
  const { target, expected = '', commit } = plan;
  const guard = await installScript(MOVE_GUARD_SCRIPT, join(shimFolder(project), 'move'), 'reference-transaction');
  const later = configured.filter(({ event }) => event.startsWith('post-'));
  const disabled = later.map(({ name }): Setting => [`hook.${name}.enabled`, 'false']);
  const guarded = git.with({
    ...settingVariables(env, disabled),
    SPINNEY_MOVE_REF: branchRef(target),
    SPINNEY_MOVE_FROM: expected,
    SPINNEY_MOVE_TO: commit,
    SPINNEY_MOVE_HERE: isCheckout ? '1' : '',
    SPINNEY_MOVE_HOOKS: hooksPath,
  });
  const args = commandFor(plan, isCheckout);
  const stuck = new AbortController();
  const giveUpSoon = (): void => void setTimeout(() => stuck.abort(), CANCEL_GRACE_MS).unref();
  signal?.addEventListener('abort', giveUpSoon);
  return guarded
    .attempt(['-c', `core.hooksPath=${guard}`, ...args], { runsHooks: true, signal: stuck.signal })
    .finally(() => signal?.removeEventListener('abort', giveUpSoon));
}

/** The hook that git would have run in the checkout, if the user has it. */
async function hookAfter({ git, hooksPath, configured }: Site, plan: MovePlan): Promise<MoveHook | undefined> {
  const { expected = '', commit, isBack } = plan;
  const [event = '', ...args] = isBack ? ['post-checkout', expected, commit, '1'] : ['post-merge', '0'];
  if (!configured.some((hook) => hook.event === event) && !(await exists(join(hooksPath, event)))) return undefined;
  return async (signal) => {
    // It may have waited its turn, and such hooks ask what has changed since this.
    if (!isBack) await git.attempt(['update-ref', 'ORIG_HEAD', expected]);
    await git.attempt(hookCommand(event, args), { runsHooks: true, signal });
  };
}

/**
 * Moves a branch to `commit` in one step, along with the files where it is checked out. Changes nothing if any of the
 * user's files is in the way. Gives nothing if the branch has meanwhile moved away from `expected`, or its checkout has
 * left it. Claim TARGETS first.
 */
export async function moveTarget(repository: Repository, move: Move): Promise<Moved | undefined> {
  const { project, git, locks, signal } = repository;
  const { target, expected, commit, isBack, verb } = move;
  const ref = branchRef(target);
  const checkout = await checkoutOf(git, target);
  if (checkout) await requireUsable(repository, move, checkout);
  const there = checkout ? git.at(checkout) : git;
  const [files, { hooksPath = hooksFolder(project), configured }] = await Promise.all([
    checkout ? changedFiles(there, 'HEAD', commit).then((paths) => fingerprintsOf(there, paths)) : [],
    readHookSettings(there),
  ]);
  const site = { git: there, isCheckout: checkout !== undefined, hooksPath: resolve(there.cwd, hooksPath), configured };
  const replaced = checkout ? move.replaced : undefined;
  const record = { target, expected, commit, isBack, files, replaced };
  const file = await openMoveFile(project);
  file.data.move = record;
  await file.save();
  try {
    if ((await git.commitOf(ref)) !== expected) return undefined;
    signal?.throwIfAborted();
    if (replaced && verb === 'merge') {
      await locks.unlocked(() => makeWay(there, replaced));
      // A rollback goes by what git has written from here on.
      record.files = await fingerprintsOf(
        there,
        files.map(([path]) => path),
      );
      await file.save();
    }
    const result = await locks.unlocked(() => runGuarded(repository, site, move));

    // The branch, not the exit code, says what happened: a hook may fail or commit after the move.
    const now = await git.commitOf(ref);
    if (await hasArrived(git, move, now)) return { runHook: checkout ? await hookAfter(site, move) : undefined };
    const hasLeft = checkout !== undefined && (await currentBranch(there)) !== target;
    // The guard stopped git after it had written the files of whatever the user has checked out or committed.
    if (checkout && (hasLeft || now !== expected)) await there.attempt(['read-tree', '-m', '-u', commit, 'HEAD']);
    const stillChanged = checkout && !hasLeft ? await locks.unlocked(() => rollBackMove(project, there, record)) : [];
    if (checkout && stillChanged.length > 0) throw damaged(target, verb, checkout, stillChanged, result.stderr);
    if (hasLeft || now !== expected || (await checkoutOf(git, target)) !== checkout) return undefined;
    signal?.throwIfAborted();
    throw refusal(move, checkout, result);
  } finally {
    // After a merge that has landed, none of it has a place to come back to.
    if (replaced) await putBack(project, there, replaced);
    await forgetMove(project);
  }
}

function refusal({ target, verb }: Move, checkout: string | undefined, { stderr }: GitResult): SpinneyError {
  const said = nonEmptyLines(stderr);
  // In any language, git indents the files that are in its way with a tab.
  const files = said.filter((line) => line.startsWith('\t')).map((line) => line.slice(1));
  if (checkout && files.length > 0) return new WouldOverwrite(verb, checkout, files);
  const message = `git would not move ${target}, so nothing was changed.`;
  return new SpinneyError('target-blocked', message, `Put right what git reports, then ${verb} again.`, said);
}
