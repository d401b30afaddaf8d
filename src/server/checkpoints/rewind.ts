import { newId } from '../../base/ids.ts';
import type { Params } from '../../protocol/api.ts';
import type { RewindResult } from '../../protocol/methods/checkpoints.ts';
import { type Checkpoint, lineTo } from '../../worktree/checkpoints/list.ts';
import { isNamed, requireBeforeLastTurn, requirePoint, turnsDroppedBy } from '../../worktree/checkpoints/points.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import { requireHealthy } from '../../worktree/store/admin-folder.ts';
import { tellAgent } from '../agents/news.ts';
import { choiceOf } from '../agents/rewind.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';
import type { Action } from './actions.ts';
import { atRest } from './at-rest.ts';
import { carryOut, type RewindServices } from './carry-out.ts';
import { caveatsOf } from './caveats.ts';
import { cutAt, placeOf } from './conversation.ts';
import { timelineFor } from './look-up.ts';

const MAX_QUOTED_CHARS = 300;
const MAX_NAMED_TURNS = 4;

/** Tells every agent there whose conversation has stayed as it was. */
function tellAgents({ sessions }: RewindServices, action: Action, news: string): void {
  const text = `${news} Read any file again before you rely on what you remember of it.`;
  for (const session of sessions.inWorktree(action.worktree))
    if (!action.conversation || session.record.id !== action.session) tellAgent(session, text);
}

function summarise(target: Checkpoint, dropped: number[]): string {
  const where = target.turn === null ? `checkpoint ${target.id}` : target.turn ? `turn ${target.turn}` : 'the start';
  if (dropped.length === 0) return `to ${where}`;
  const named = `${dropped.length === 1 ? 'turn' : 'turns'} ${dropped.join(', ')}`;
  return `to ${where}, dropping ${dropped.length > MAX_NAMED_TURNS ? `${dropped.length} turns` : named}`;
}

type Order = Omit<Params<'rewind'>, 'session'>;

async function requireTimeline(services: RewindServices, held: Caller, session: Session): Promise<Timeline> {
  const timeline = await held.repository.locks.unlocked(() => timelineFor(services, session));
  await requireHealthy(services.project, timeline.worktree);
  return timeline;
}

/** Call it with the lock held and the worktree claimed. */
export async function rewindSession(
  services: RewindServices,
  held: Caller,
  session: Session,
  order: Order,
): Promise<RewindResult['rewind']> {
  const timeline = await requireTimeline(services, held, session);
  // First, since a mistyped number should interrupt no one.
  if (isNamed(order)) requirePoint(timeline.list, session.record.name, order);
  return atRest(services, held, timeline.worktree, () => rewindAtRest(services, held, session, timeline, order));
}

async function rewindAtRest(
  services: RewindServices,
  held: Caller,
  session: Session,
  timeline: Timeline,
  { filesOnly, ...point }: Order,
): Promise<RewindResult['rewind']> {
  const { name, id } = session.record;
  const { list, worktree } = timeline;
  const { checkpoint: now } = await services.checkpointer.take(worktree, 'rewind');
  const target = isNamed(point) ? requirePoint(list, name, point) : requireBeforeLastTurn(list, name);
  const dropped = turnsDroppedBy(list, target);
  const droppedTurns = dropped.flatMap(({ turn }) => turn ?? []);
  const prompt = dropped.find(({ start }) => start?.session === id)?.start?.prompt ?? null;

  const cut = filesOnly ? undefined : await cutAt(services, held, session, list, target, point);
  const before = await choiceOf(services, session, await placeOf(held, session));
  const action: Action = {
    id: newId(),
    time: new Date().toISOString(),
    cause: 'rewind',
    by: held.repository.asker,
    worktree: worktree.id,
    session: id,
    before: now.id,
    after: target.id,
    summary: summarise(target, droppedTurns),
    conversation: cut && !('whyNot' in cut) ? { before, after: cut, prompt } : undefined,
  };
  const { leftOut } = await carryOut(services, timeline, { ...action, underWay: 'rewind' });

  const when = prompt ? `before this request: ${JSON.stringify(prompt.slice(0, MAX_QUOTED_CHARS))}` : 'at another time';
  tellAgents(
    services,
    action,
    `The user has rewound the files and the git state of this worktree to how they were ${when}. Later changes are gone.`,
  );
  const warnings = await caveatsOf(services, session, timeline, target);
  if (cut && 'whyNot' in cut)
    warnings.unshift(`Only the files of ${name} were rewound. Its conversation was not cut, because ${cut.whyNot}.`);
  // As one, since the UI shows one notice at a time.
  if (warnings.length > 0) held.notify({ level: 'warning', text: warnings.join(' ') });
  const hasConversation = cut || before.conversation || before.forkOf;
  return {
    ...{ checkpoint: target.id, droppedTurns, prompt, leftOut, undo: action.id },
    turn: lineTo(list, target.id).find(({ turn }) => turn !== null)?.turn ?? 0,
    conversation: action.conversation ? 'cut' : hasConversation ? 'kept' : 'none',
  };
}

/** Call it with the lock held and the worktree claimed. Returns the checkpoint of any work that was done since. */
export async function undoRewind(
  services: RewindServices,
  held: Caller,
  session: Session,
  action: Action,
): Promise<string | null> {
  const timeline = await requireTimeline(services, held, session);
  return atRest(services, held, timeline.worktree, async () => {
    const { saved } = await carryOut(services, timeline, { ...action, underWay: 'undo' });
    const news =
      'The user has undone a rewind, so the files and the git state of this worktree are as they were before it.';
    tellAgents(services, action, news);
    return saved === action.after ? null : saved;
  });
}
