// Takes a session to another checkpoint, for a rewind or for its undo.

import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { LeftOut } from '../../protocol/methods/review.ts';
import type { Checkpoint } from '../../worktree/checkpoints/list.ts';
import { requirePoint } from '../../worktree/checkpoints/points.ts';
import type { Timeline } from '../../worktree/checkpoints/timeline.ts';
import { applyChoice, offerPrompt } from '../agents/rewind.ts';
import type { Uses } from '../services.ts';
import type { Action } from './actions.ts';

export type RewindServices = Uses<
  'project' | 'repository' | 'sessions' | 'lifecycle' | 'launcher' | 'checkpointer' | 'actions' | 'log'
>;

/** An action whose files are still to be written. */
type PendingAction = Action & Required<Pick<Action, 'underWay'>>;

interface Outcome {
  /** The checkpoint of how the worktree was. */
  saved: string;
  leftOut: LeftOut[];
}

function targetOf({ list, worktree }: Timeline, { underWay, before, after }: Action): Checkpoint {
  return requirePoint(list, worktree.name, { checkpoint: underWay === 'undo' ? before : after });
}

/** Once the files are written, the conversation follows, and the action is over. */
async function complete({ sessions, actions }: RewindServices, action: Action): Promise<void> {
  const { conversation } = action;
  const isUndo = action.underWay === 'undo';
  const session = sessions.find(action.session);
  if (conversation && session && !session.isRunning) {
    applyChoice(session.record, isUndo ? conversation.before : conversation.after);
    offerPrompt(session.record, isUndo ? null : conversation.prompt);
    await sessions.save();
  }
  await (isUndo ? actions.forget(({ id }) => id === action.id) : actions.record({ ...action, underWay: undefined }));
}

/** Returns whether that has worked. If not, the action stays in the history, from where the user can undo it. */
async function rollBack(
  { actions, log }: RewindServices,
  timeline: Timeline,
  action: Action,
  saved: Checkpoint,
): Promise<boolean> {
  const report = (error: unknown): void => log.error('rolling back a rewind', error);
  const isBack = await timeline.returnTo(saved, { cause: 'change' }).catch(report);
  const isGone = isBack && action.underWay === 'rewind';
  await (isGone
    ? actions.forget(({ id }) => id === action.id)
    : actions.record({ ...action, underWay: undefined })
  ).catch(report);
  return !!isBack;
}

/**
 * Call it within `atRest`. The order makes it safe:
 *
 * 1. Stop the agent, if its conversation is to change.
 * 2. Save the worktree as it is. Whatever can refuse does so by now.
 * 3. Record the action, so that the next server finishes it if this one dies.
 * 4. Write the files. If that fails, put the saved ones back.
 */
export async function carryOut(services: RewindServices, timeline: Timeline, pending: PendingAction): Promise<Outcome> {
  const { sessions, lifecycle, checkpointer, actions } = services;
  const agent = pending.conversation && sessions.find(pending.session);
  if (agent) await lifecycle.stop(agent);
  const occasion = checkpointer.occasionFor(timeline.worktree, pending.underWay);
  let begun: { action: Action; saved: Checkpoint } | undefined;
  try {
    const { saved, leftOut } = await timeline.returnTo(targetOf(timeline, pending), occasion, (saved) => {
      begun = { saved, action: pending.underWay === 'rewind' ? { ...pending, before: saved.id } : pending };
      return actions.record(begun.action);
    });
    await complete(services, begun?.action ?? pending);
    return { saved: saved.id, leftOut };
  } catch (error) {
    if (!begun || (await rollBack(services, timeline, begun.action, begun.saved))) throw error;
    const { code, message, details } = reportOf(error);
    const hint = `${timeline.worktree.name} is half rewound, and nothing is lost. Put that right, then run: spinney undo ${pending.id}`;
    throw new SpinneyError(code, message, hint, details);
  }
}

/** Finishes what the last server was doing when it died. The worktree is saved first, as it may have been worked in since. */
export async function finishRewinds(services: RewindServices): Promise<void> {
  const { repository, checkpointer, actions, log } = services;
  const finish = async (action: Action): Promise<void> => {
    const worktree = repository.store.find(action.worktree);
    const timeline = worktree && (await checkpointer.timelineOf(worktree));
    await timeline?.returnTo(targetOf(timeline, action), { cause: action.underWay ?? 'rewind' });
    await complete(services, action);
  };
  for (const action of actions.all.filter(({ underWay }) => underWay)) {
    await finish(action).catch(async (error: unknown) => {
      log.error('finishing a rewind', error);
      // No later server may do it out of the blue.
      await actions.record({ ...action, underWay: undefined }).catch(() => {});
    });
  }
}
