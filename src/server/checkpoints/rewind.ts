import { reportOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Params } from '../../protocol/api.ts';
import type { RewindResult } from '../../protocol/methods/checkpoints.ts';
import type { LeftOut } from '../../protocol/methods/review.ts';
import { type Checkpoint, lineTo } from '../../worktree/checkpoints/list.ts';
import { requireBeforeLastTurn, requirePoint, turnsDroppedBy } from '../../worktree/checkpoints/points.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import { requireHealthy } from '../../worktree/store/admin-folder.ts';
import { interrupt } from '../agents/interrupt.ts';
import { tellAgent } from '../agents/news.ts';
import { adoptChoice, choiceOf, offerPrompt } from '../agents/rewind.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import type { Action } from './actions.ts';
import { cutAt, placeOf } from './conversation.ts';
import { timelineFor } from './timelines.ts';

export type RewindServices = Uses<
  'project' | 'repository' | 'sessions' | 'lifecycle' | 'launcher' | 'checkpointer' | 'actions' | 'log'
>;

const READ_AGAIN = 'Read any file again before you rely on what you remember of it.';

/** Ends every turn in a session's worktree, and returns its checkpoints. A program that will not pause is stopped. */
async function bringToRest(services: RewindServices, session: Session): Promise<Timeline> {
  const { sessions, lifecycle } = services;
  const working = sessions
    .inWorktree(session.record.worktreeId ?? '')
    .filter((each) => each.isInTurn || each.state === 'setup');
  const rest = async (each: Session): Promise<void> => {
    const isResting = !each.isTask && each.pid !== null && (await interrupt(each));
    if (!isResting || !each.isAlive) await lifecycle.stop(each);
  };
  await Promise.all(working.map(rest));
  return timelineFor(services, session);
}

/** The last step of a rewind, or of its undo. */
async function settle({ sessions, actions }: RewindServices, action: Action): Promise<void> {
  const { conversation, underWay } = action;
  const session = sessions.find(action.session);
  if (conversation && session && !session.isRunning) {
    adoptChoice(session.record, underWay === 'undo' ? conversation.before : conversation.after);
    offerPrompt(session.record, underWay === 'undo' ? null : conversation.prompt);
    await sessions.save();
  }
  await (underWay === 'undo'
    ? actions.forget(({ id }) => id === action.id)
    : actions.record({ ...action, underWay: undefined }));
}

/**
 * Takes the files to a checkpoint, and the conversation with them if the action has one. The order makes it safe:
 *
 * 1. Stop the agent if its conversation is to change.
 * 2. Save the worktree as it is. Whatever can refuse does so by now.
 * 3. Record the action, so that the next server finishes it if this one dies.
 * 4. Write the files. If that fails, put the saved ones back.
 */
async function travel(
  services: RewindServices,
  held: Caller,
  session: Session,
  { timeline, target, changesConversation }: { timeline: Timeline; target: Checkpoint; changesConversation: boolean },
  actionFrom: (saved: Checkpoint) => Action,
): Promise<{ action: Action; saved: Checkpoint; leftOut: LeftOut[] }> {
  const { checkpointer, lifecycle, launcher, actions } = services;
  const restarts = changesConversation && session.isRunning && !session.isTask;
  let begun: { action: Action; saved: Checkpoint; earlier?: Action } | undefined;
  try {
    return await held.repository.locks.unlocked(async () => {
      if (changesConversation) await lifecycle.stop(session);
      const occasion = checkpointer.occasionFor(timeline.worktree, 'undo');
      try {
        const leftOut = await timeline.returnTo(target, occasion, async (saved) => {
          const action = actionFrom(saved);
          begun = { action, saved, earlier: actions.all.find(({ id }) => id === action.id) };
          await actions.record(action);
        });
        if (!begun) throw new Error('It has returned to a checkpoint without saving one.');
        await settle(services, begun.action);
        return { ...begun, leftOut };
      } catch (error) {
        if (begun) await turnBack(services, timeline, begun);
        throw error;
      }
    });
  } finally {
    const warn = (error: unknown): void =>
      held.notify({ level: 'warning', text: `${reportOf(error).message} ${reportOf(error).hint}` });
    if (restarts && !session.isRunning) await launcher.restart(held, session).catch(warn);
  }
}

/** If even that fails, the action stays in the history, from where the user can undo it. */
async function turnBack(
  services: RewindServices,
  timeline: Timeline,
  begun: { action: Action; saved: Checkpoint; earlier?: Action },
): Promise<void> {
  const { actions, log } = services;
  const { action, saved, earlier } = begun;
  const report = (error: unknown): void => log.error('turning back', error);
  const isBack = await timeline.returnTo(saved, { cause: 'undo' }, async () => {}).catch(report);
  const staying = earlier ?? (isBack ? undefined : { ...action, underWay: undefined, conversation: undefined });
  await (staying ? actions.record(staying) : actions.forget(({ id }) => id === action.id)).catch(report);
}

function describeTurns(turns: number[]): string {
  return turns.length === 1 ? `turn ${turns[0]}` : `turns ${turns.slice(0, -1).join(', ')} and ${turns.at(-1)}`;
}

/** Call it with the lock held and the worktree claimed. */
export async function rewindSession(
  services: RewindServices,
  held: Caller,
  session: Session,
  { filesOnly, ...point }: Omit<Params<'rewind'>, 'session'>,
): Promise<RewindResult['rewind']> {
  const { project, checkpointer } = services;
  const { repository, notify } = held;
  const { name, id } = session.record;
  const isNamed = point.turn !== undefined || point.checkpoint !== undefined;
  const plan = await repository.locks.unlocked(async () => {
    const { list, worktree } = await timelineFor(services, session);
    await requireHealthy(project, worktree);
    // A mistyped number should interrupt no one.
    if (isNamed) requirePoint(list, name, point);
    const timeline = await bringToRest(services, session);
    await checkpointer.take(worktree, 'rewind');
    const target = isNamed ? requirePoint(list, name, point) : requireBeforeLastTurn(list, name);
    const cut = filesOnly ? undefined : await cutAt(services, held, session, list, target, point);
    return { timeline, target, cut, before: await choiceOf(services, session, await placeOf(held, session)) };
  });
  const { timeline, target, cut, before } = plan;
  const dropped = turnsDroppedBy(timeline.list, target);
  const droppedTurns = dropped.flatMap(({ turn }) => turn ?? []);
  const turn = lineTo(timeline.list, target.id).find((each) => each.turn !== null)?.turn ?? 0;
  const prompt = dropped.find(({ start }) => start?.session === id)?.start?.prompt ?? null;
  const conversation = cut && !('whyNot' in cut) ? { before, after: cut, prompt } : undefined;
  const where = target.turn === null ? `checkpoint ${target.id}` : turn === 0 ? 'the start' : `turn ${turn}`;
  const summary = `to ${where}${droppedTurns.length > 0 ? `, dropping ${abridgedTurns(droppedTurns)}` : ''}`;

  const { action, leftOut } = await travel(
    services,
    held,
    session,
    { timeline, target, changesConversation: !!conversation },
    (saved) => ({
      ...{ id: newId(), time: new Date().toISOString(), cause: 'rewind', by: repository.asker, summary },
      ...{ worktree: timeline.worktree.id, session: id, before: saved.id, after: target.id },
      ...{ conversation, underWay: 'rewind' },
    }),
  );

  const since = prompt ? `before this request: ${JSON.stringify(prompt.slice(0, 300))}` : 'at an earlier time';
  const news = `The user has rewound the files in this worktree, and its git state, to how they were ${since}. All changes made since then are gone. ${READ_AGAIN}`;
  tellOthers(services, session, news, !!conversation);
  if (cut && 'whyNot' in cut)
    notify({
      level: 'warning',
      text: `Only the files of ${name} were rewound. Its conversation was not cut, because ${cut.whyNot}.`,
    });
  const outcome = conversation ? 'cut' : cut || before.conversation || before.forkOf ? 'kept' : 'none';
  return { checkpoint: target.id, turn, droppedTurns, prompt, conversation: outcome, leftOut, undo: action.id };
}

function abridgedTurns(turns: number[]): string {
  return turns.length > 4 ? `${turns.length} turns` : describeTurns(turns);
}

/** Every agent there whose conversation has stayed as it was. */
function tellOthers({ sessions }: RewindServices, session: Session, news: string, isCut: boolean): void {
  for (const each of sessions.inWorktree(session.record.worktreeId ?? ''))
    if (each !== session || !isCut) tellAgent(each, news);
}

/** Call it with the lock held and the worktree claimed. Returns the checkpoint of any work that was done since. */
export async function undoRewind(
  services: RewindServices,
  held: Caller,
  session: Session,
  action: Action,
): Promise<string | null> {
  const { name } = session.record;
  await requireHealthy(services.project, session.requireWorktree('rewind'));
  const timeline = await held.repository.locks.unlocked(() => bringToRest(services, session));
  const target = requirePoint(timeline.list, name, { checkpoint: action.before });
  const changesConversation = !!action.conversation && session.record.id === action.session;
  const { saved } = await travel(services, held, session, { timeline, target, changesConversation }, () => ({
    ...action,
    underWay: 'undo',
  }));
  const news = `The user has undone a rewind of this worktree, so its files and git state are again as they were before that rewind. ${READ_AGAIN}`;
  tellOthers(services, session, news, changesConversation);
  return saved.id === action.after ? null : saved.id;
}

/** Finishes what the last server was doing when it died. The worktree is saved first, as it may have been worked in since. */
export async function finishRewinds(services: RewindServices): Promise<void> {
  const { repository, checkpointer, actions, log } = services;
  const finish = async (action: Action): Promise<void> => {
    const worktree = repository.store.find(action.worktree);
    const timeline = worktree && (await checkpointer.timelineOf(worktree));
    const target = timeline?.find(action.underWay === 'undo' ? action.before : action.after);
    if (target) await timeline?.returnTo(target, { cause: 'undo' }, async () => {});
    await settle(services, action);
  };
  for (const action of actions.all.filter(({ underWay }) => underWay)) {
    await finish(action).catch(async (error: unknown) => {
      log.error('finishing a rewind', error);
      // No later server may do it out of the blue.
      await actions.record({ ...action, underWay: undefined }).catch(() => {});
    });
  }
}
