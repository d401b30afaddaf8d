import { basename } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { obstacles, type Placement } from '../worktree/create.ts';
import { numbered, requireValidName, sameName } from '../worktree/names.ts';
import { NAME } from './claims.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import type { Workspace } from './workspace.ts';

type ObstacleTo = Awaited<ReturnType<typeof obstacles>>;

/**
 * A typed name means exactly that one. Otherwise it is the first candidate that is free.
 * With `placement`, the name must be free as a branch and a folder too. It is claimed, so call this with the lock held.
 */
export async function chooseName(
  request: Request,
  typed: string | undefined,
  candidates: Generator<string, never>,
  placement?: Placement,
): Promise<string> {
  if (typed !== undefined) requireValidName(typed);
  const obstacleTo = placement && (await obstacles(request.repository, placement));
  let name = typed ?? candidates.next().value;
  if (typed !== undefined) await requireFreeName(request, typed, obstacleTo);
  else while (!(await isFree(request, name, obstacleTo))) name = candidates.next().value;
  await request.repository.hold.claim(NAME + name);
  return name;
}

/** Or will be, once its worktree is made. */
export function isSession({ sessions, lock }: Workspace, name: string): boolean {
  const names = [
    ...sessions.all.map(({ record }) => record.name),
    ...lock.claimsOf(NAME).map((key) => key.slice(NAME.length)),
  ];
  return names.some((other) => sameName(other, name));
}

/** `stem`, or if a session has or had that, `stem-2` and so on. */
export function freeName(workspace: Workspace, stem: string): string {
  const names = numbered(stem);
  let name = names.next().value;
  while (workspace.sessions.find(name) || isSession(workspace, name)) name = names.next().value;
  return name;
}

/** A session's former name is not given to another unasked. */
export async function isFree(request: Request, name: string, obstacleTo?: ObstacleTo): Promise<boolean> {
  return !isSession(request.workspace, name) && !request.workspace.sessions.find(name) && !(await obstacleTo?.(name));
}

export async function requireFreeName(request: Request, typed: string, obstacleTo?: ObstacleTo): Promise<void> {
  if (isSession(request.workspace, typed)) {
    throw new SpinneyError(
      'name-taken',
      `There is already a session called "${typed}".`,
      `Choose another name, or open that one: spinney -w ${typed}`,
    );
  }
  const obstacle = await obstacleTo?.(typed);
  if (!obstacle) return;
  const renamed = request.workspace.ledger.worktrees.find(
    ({ name, path }) => sameName(basename(path), typed) && !sameName(name, typed),
  );
  if (renamed) {
    throw new SpinneyError(
      'name-taken',
      `"${typed}" was renamed to ${renamed.name}, which still has that folder and branch.`,
      `Choose another name, or open that one: spinney -w ${renamed.name}`,
    );
  }
  throw new SpinneyError(
    'name-taken',
    `The name "${typed}" is taken: ${obstacle}.`,
    'Choose another name, or remove that yourself if it is a leftover.',
  );
}

/** No folder or branch is made for the new name, so only the names of other sessions and worktrees are in its way. */
export function requireNameFor({ workspace }: Request, session: Session, name: string): void {
  requireValidName(name);
  const rival = workspace.sessions.all.find((other) => other !== session && sameName(other.record.name, name));
  const worktree = workspace.ledger.worktrees.find(
    (other) => other.id !== session.record.worktreeId && sameName(other.name, name),
  );
  const isAwaited = !sameName(session.record.name, name) && isSession(workspace, name);
  const taken =
    rival || isAwaited
      ? `session called "${rival?.record.name ?? name}"`
      : worktree && `worktree called "${worktree.name}"`;
  if (taken) throw new SpinneyError('name-taken', `There is already a ${taken}.`, 'Choose another name.');
}
