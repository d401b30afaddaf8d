import { plural } from '../../../../base/text.ts';
import { type Bindings, bind } from '../../../widgets/keys.tsx';
import { REVIEW_KEYS } from '../keys.ts';
import type { Review } from '../review.ts';

/** The keys for the threads of a pull request's review. */
export function threadKeys(review: Review): Bindings {
  return bind(REVIEW_KEYS, {
    choose: () => toggleChosen(review),
    chooseAll: () => toggleAll(review),
    resolved: () => toggleResolved(review),
  });
}

function toggleChosen({ row, threads, store }: Review): void {
  if (row?.kind !== 'thread') store.say('Put the cursor on a thread first: > finds the next.');
  else if (row.thread.isResolved) store.say('That thread is resolved, so there is nothing to send.');
  else threads.choose([row.thread], !threads.isChosen(row.thread));
}

function toggleAll({ threads, store }: Review): void {
  const unsent = threads.unresolved.filter(({ isSent }) => !isSent);
  if (threads.chosen.length > 0) threads.choose(threads.all, false);
  else if (unsent.length > 0) threads.choose(unsent, true);
  else store.say('No thread is waiting to be sent.');
}

function toggleResolved(review: Review): void {
  const { threads, store } = review;
  const count = threads.all.length - threads.unresolved.length;
  threads.showsResolved = count > 0 && !threads.showsResolved;
  review.arrange();
  if (count === 0) store.say('No thread is resolved.');
  else store.say(`${threads.showsResolved ? 'Showing' : 'Hiding'} ${plural(count, 'resolved thread')}.`);
}

/** The forge is otherwise asked only about once a minute. */
export async function refreshThreads(review: Review): Promise<void> {
  const { client, store, id, session } = review;
  if (!session?.pullRequest) return;
  await client.call('refreshPullRequest', { session: id }).catch((error: unknown) => store.complain(error));
  await review.loadThreads();
}
