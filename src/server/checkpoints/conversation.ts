import type { AgentPlace } from '../../agents/profile.ts';
import { reportOf } from '../../base/errors.ts';
import type { Point } from '../../protocol/methods/checkpoints.ts';
import type { Checkpoint, List } from '../../worktree/checkpoints/list.ts';
import { placeAt, turnsDroppedBy } from '../../worktree/checkpoints/points.ts';
import { conversationPlace, placeNow } from '../agents/place.ts';
import { cutConversation } from '../agents/rewind.ts';
import { workingFolderOf } from '../create/launcher.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';

export async function placeOf({ repository, env }: Caller, session: Session): Promise<AgentPlace> {
  return { cwd: await workingFolderOf(repository.project, session), env };
}

/** A copy of a session's conversation as it was at a checkpoint, which `point` has named. */
export async function cutAt(
  services: Uses<'project' | 'sessions'>,
  caller: Caller,
  session: Session,
  list: List,
  checkpoint: Checkpoint,
  point: Point,
): ReturnType<typeof cutConversation> {
  const { id } = session.record;
  // The user may have begun another conversation between the end of one turn and the start of the next.
  const next = point.turn === undefined ? turnsDroppedBy(list, checkpoint)[0]?.start : undefined;
  const isJustBefore = next?.session === id && next.before === checkpoint.id;
  const { place } = isJustBefore
    ? { place: next.placeBefore }
    : (placeAt(list, id, checkpoint) ?? { place: placeNow(session) });
  const known = conversationPlace.nullable().safeParse(place);
  if (!known.success) return { whyNot: 'Spinney does not know how far it had got by then' };
  return cutConversation(services, session, known.data, await placeOf(caller, session)).catch((error: unknown) => ({
    whyNot: `the copy could not be made (${reportOf(error).message})`,
  }));
}
