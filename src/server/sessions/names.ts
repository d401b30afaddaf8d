import { basename } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { nameObstacles, type Placement } from '../../worktree/create/create.ts';
import { numbered, requireValidName, sameName } from '../../worktree/create/names.ts';
import type { Repository } from '../../worktree/repository.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { NAME } from '../process/lock.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';

const MAX_OWNER_LENGTH = 37;

type ObstacleTo = Awaited<ReturnType<typeof nameObstacles>>;

/**
 * A typed name means exactly that one. Otherwise it is the first candidate that is free.
 * With `placement`, the name must be free as a branch and a folder too. It is claimed, so call this with the lock held.
 */
export async function chooseName(
  sessions: Sessions,
  repository: Repository,
  typed: string | undefined,
  candidates: Generator<string, never>,
  placement?: Placement,
): Promise<string> {
  if (typed !== undefined) requireValidName(typed);
  const obstacleTo = placement && (await nameObstacles(repository, placement));
  let name = typed ?? candidates.next().value;
  if (typed !== undefined) await requireFreeName(sessions, repository, typed, obstacleTo);
  else while (!(await isFree(sessions, name, obstacleTo))) name = candidates.next().value;
  await repository.locks.claim(NAME + name);
  return name;
}

/** Or will be, once its worktree is made or its task starts. */
export function isNameTaken(sessions: Sessions, name: string): boolean {
  const queued = sessions.queued.all.flatMap((task) => (task.isStarting ? [] : task.name));
  const names = [...sessions.all.map(({ record }) => record.name), ...sessions.reservedNames, ...queued];
  return names.some((other) => sameName(other, name));
}

/** `stem`, or if a session has or had that, `stem-2` and so on. */
export function freeName(sessions: Sessions, stem: string): string {
  const names = numbered(stem);
  let name = names.next().value;
  while (sessions.find(name) || isNameTaken(sessions, name)) name = names.next().value;
  return name;
}

/** As in "login-shell". It leaves room for a number. */
export function splitName(owner: string, kind: string): string {
  return `${owner.slice(0, MAX_OWNER_LENGTH).replace(/[\ud800-\udbff]$/, '')}-${kind}`;
}

/** Those that are still called after their session's old name follow it, where the new one is free. */
export async function renameSplits(sessions: Sessions, owner: Session, old: string): Promise<void> {
  for (const split of sessions.splitsOf(owner)) {
    const { name, agent } = split.record;
    const stem = splitName(old, agent);
    const renamed = splitName(owner.record.name, agent) + name.slice(stem.length);
    if (name.startsWith(stem) && !isNameTaken(sessions, renamed)) await sessions.rename(split, renamed);
  }
}

/** A session's former name is not given to another unasked. */
export async function isFree(sessions: Sessions, name: string, obstacleTo?: ObstacleTo): Promise<boolean> {
  return !isNameTaken(sessions, name) && !sessions.find(name) && !(await obstacleTo?.(name));
}

export async function requireFreeName(
  sessions: Sessions,
  repository: Repository,
  typed: string,
  obstacleTo?: ObstacleTo,
): Promise<void> {
  const takenBy = (name: string, message: string): SpinneyError =>
    new SpinneyError('name-taken', message, `Choose another name, or open that one: spinney -w ${name}`);
  if (sessions.queued.find(typed)?.isStarting === false) {
    const hint = `Choose another name, or start that one now: spinney start ${typed}`;
    throw new SpinneyError('name-taken', `There is already a queued task called "${typed}".`, hint);
  }
  if (isNameTaken(sessions, typed)) throw takenBy(typed, `There is already a session called "${typed}".`);
  const obstacle = await obstacleTo?.(typed);
  if (!obstacle) return;
  const renamed = repository.store.worktrees.find(
    ({ name, path }) => sameName(basename(path), typed) && !sameName(name, typed),
  );
  if (renamed)
    throw takenBy(renamed.name, `"${typed}" was renamed to ${renamed.name}, which still has that folder and branch.`);
  const hint = 'Choose another name, or remove that yourself if it is a leftover.';
  throw new SpinneyError('name-taken', `The name "${typed}" is taken: ${obstacle}.`, hint);
}

/** No folder or branch is made for the new name, so only the names of other sessions and worktrees are in its way. */
export function requireNameFor(sessions: Sessions, { store }: Repository, session: Session, name: string): void {
  requireValidName(name);
  const rival = sessions.all.find((other) => other !== session && sameName(other.record.name, name));
  const worktree = store.worktrees.find(
    (other) => other.id !== session.record.worktreeId && sameName(other.name, name),
  );
  const isAwaited = !sameName(session.record.name, name) && isNameTaken(sessions, name);
  const taken =
    rival || isAwaited
      ? `session called "${rival?.record.name ?? name}"`
      : worktree && `worktree called "${worktree.name}"`;
  if (taken) throw new SpinneyError('name-taken', `There is already a ${taken}.`, 'Choose another name.');
}

export function renameWorktree(repository: Repository, worktree: Worktree, name: string): Promise<void> {
  const { worktrees, journal } = repository.store;
  for (const each of [...worktrees, ...journal.map((entry) => entry.worktree)]) {
    if (each.id === worktree.id) each.name = name;
    if (each.collected?.into.worktree === worktree.id) each.collected.into.name = name;
  }
  return updateWorktree(repository, worktree, { name });
}

/** The session that speaks for a worktree, if it still has any. */
export function nameFor(sessions: Sessions, { id, name }: Worktree): string | undefined {
  const names = sessions.inWorktree(id).map(({ record }) => record.name);
  return names.includes(name) ? name : names[0];
}
