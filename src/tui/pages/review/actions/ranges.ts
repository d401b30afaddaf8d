import { fullName } from '../../../../protocol/host-names.ts';
import { type Bindings, bind, type Step } from '../../../widgets/keys.tsx';
import { REVIEW_KEYS } from '../keys.ts';
import { ALL, isAll, NEWS, turnsIn } from '../ranges.ts';
import type { Review } from '../review.ts';
import { refreshThreads } from './threads.ts';

/** The keys that choose which part of the work is shown. */
export function rangeKeys(review: Review): Bindings {
  return bind(REVIEW_KEYS, {
    lastTurn: () => toTurn(review),
    turn: (step) => toTurn(review, step),
    sinceReview: () => toSinceReview(review),
    all: () => review.show(ALL),
    reload: () => Promise.all([review.reload(), refreshThreads(review)]),
  });
}

/** The place in `scopes` of what is wanted, or -1. */
export function scopeIndex({ scopes, wanted }: Review): number {
  return wanted !== NEWS && (wanted.only || isAll(wanted)) ? scopes.indexOf(wanted.only) : -1;
}

/** Shows one commit, what is uncommitted, or all of the work, from its start. */
export async function stepCommit(review: Review, step: Step): Promise<void> {
  const { scopes } = review;
  const index = scopeIndex(review) + step;
  if (index < 0 || index >= scopes.length) return;
  await review.show({ only: scopes[index] });
  review.view.moveTo(0);
  review.store.redraw();
}

/** Without a step, or from what is not a turn, it goes to the last. */
async function toTurn(review: Review, step?: Step): Promise<void> {
  const { client, store, id } = review;
  const timeline = await client.call('checkpoints', { session: id }).catch((error: unknown) => store.complain(error));
  if (!timeline) return;
  const turns = turnsIn(timeline);
  const from = step && review.wanted !== NEWS ? review.wanted.turn : undefined;
  const isBeyond = (turn: number): boolean => typeof from !== 'number' || (turn - from) * (step ?? 0) > 0;
  const turn = step === 1 && typeof from === 'number' ? turns.find(isBeyond) : turns.findLast(isBeyond);
  if (turn !== undefined) await review.show({ turn });
  else if (turns.length === 0) store.say(`${fullName(timeline)} has no turns yet.`);
  else store.say(`There is no ${step === 1 ? 'later' : 'earlier'} turn. Press a for all the changes.`);
}

async function toSinceReview(review: Review): Promise<void> {
  const { shown } = review;
  await review.show({ sinceReview: true });
  if (review.shown !== shown && isAll(review.range))
    review.store.say('You have sent no comments yet, so these are all the changes.');
}
