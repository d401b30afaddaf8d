// The inbox's items for a pull request. They come after anything that the session's own program needs.

import { SpinneyError } from '../../base/errors.ts';
import type { Params } from '../../protocol/api.ts';
import { partsOfFeedback } from '../../protocol/describe/feedback.ts';
import type { InboxItem, Part } from '../../protocol/methods/inbox.ts';
import { tokenOf } from '../inbox/dialog.ts';
import type { Request, Services } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { removeMerged, unmergedWork, whyNotLanded } from './clean-up.ts';
import {
  type Feedback,
  fetchLogs,
  fitsInPrompt,
  giveFeedback,
  keysIn,
  showChecks,
  shownIn,
  showThreads,
} from './feedback.ts';
import { type KnownPullRequest, pullRequestOf } from './known-pull-request.ts';
import { type ForgeNeed, keyOfEnd, newFailures, newThreads } from './news.ts';
import { whyNoFeedback } from './recipient.ts';

interface Offer {
  content: Pick<InboxItem, 'parts'> & Partial<InboxItem>;
  /** The keys of the news that it shows. */
  keys: string[];
  /** What its one choice does. */
  accept?(): Promise<unknown>;
}

/** What does not fit in one prompt makes the next item. */
function firstThatFit({ checks, threads }: Feedback): Feedback {
  const upTo = (count: number): Feedback => ({ checks: checks.slice(0, count), threads: threads.slice(0, count) });
  let count = 1;
  while (count < checks.length + threads.length && fitsInPrompt(upTo(count + 1))) count++;
  return upTo(count);
}

async function offerToSend(
  services: Services,
  request: Request,
  pullRequest: KnownPullRequest,
  isReview: boolean,
): Promise<Offer> {
  const feedback = firstThatFit({
    checks: isReview ? [] : showChecks(pullRequest, newFailures(pullRequest.known)),
    threads: isReview ? await showThreads(request.repository, pullRequest, newThreads(pullRequest.known)) : [],
  });
  const shown = shownIn(feedback);
  const refusal = whyNoFeedback(pullRequest.session);
  const note = refusal ? `${refusal.message} ${refusal.hint}` : null;
  const choices = note ? [] : [{ key: '1', label: 'Send this to its agent' }];
  return {
    content: { parts: partsOfFeedback(shown), choices, note, ...(isReview && { threads: shown.threads }) },
    keys: keysIn(feedback),
    accept: () => giveFeedback(services, request, pullRequest, feedback),
  };
}

async function offerToCleanUp(
  services: Services,
  request: Request,
  pullRequest: KnownPullRequest,
  told: Part,
): Promise<Offer> {
  const left = await unmergedWork(services, request.repository, pullRequest);
  const isMore = left.length > 0;
  const more: Part[] = [
    { kind: 'prose', text: 'It holds more than was merged:' },
    { kind: 'code', text: left.join('\n') },
  ];
  const label = isMore ? 'Clean it up, and move this to the trash too' : 'Clean it up';
  return {
    content: {
      parts: [told, ...(isMore ? more : [])],
      choices: [{ key: '1', label }],
      note: (isMore && (await whyNotLanded(request.repository, pullRequest))) || null,
    },
    keys: [keyOfEnd(pullRequest.standing)],
    accept: () => removeMerged(services, request, pullRequest, isMore),
  };
}

async function offerFor(
  services: Services,
  request: Request,
  pullRequest: KnownPullRequest,
  { kind, summary }: ForgeNeed,
): Promise<Offer> {
  const { standing, session } = pullRequest;
  const told: Part = { kind: 'prose', text: `${summary}: ${standing.url}` };
  if (kind === 'merged') return offerToCleanUp(services, request, pullRequest, told);
  if (kind !== 'closed') return offerToSend(services, request, pullRequest, kind === 'review');
  const note = `Its work is still here. To give that up: spinney discard ${session.record.name}`;
  return { content: { parts: [told], note }, keys: [keyOfEnd(standing)] };
}

function itemFor({ record: { id, name } }: Session, need: ForgeNeed, { content, keys }: Offer): InboxItem {
  const token = tokenOf(JSON.stringify([id, keys, content.parts]));
  return { name, ...need, token, question: null, choices: [], reply: null, note: null, canDismiss: true, ...content };
}

/** An agent that asks learns that there is an item, and gets none of other people's words. */
export async function itemOfPullRequest(
  services: Services,
  request: Request,
  session: Session,
  isForAgent: boolean,
): Promise<InboxItem | null> {
  const first = pullRequestOf(services, session);
  const hasFailed = services.following.needsOf(session)[0]?.kind === 'checks-failed';
  if (first && hasFailed && !isForAgent) await fetchLogs(services, request, first, newFailures(first.known));
  const [pullRequest, [need]] = [pullRequestOf(services, session), services.following.needsOf(session)];
  if (!pullRequest || !need) return null;
  if (!isForAgent) return itemFor(session, need, await offerFor(services, request, pullRequest, need));
  const content: Offer['content'] = { parts: [{ kind: 'prose', text: need.summary }], canDismiss: false };
  return itemFor(session, need, { content: { ...content, note: 'Only the user can read the rest.' }, keys: [] });
}

/** The item that has this token, even if something more pressing has come since it was shown. */
export async function shownOfPullRequest(
  services: Services,
  request: Request,
  session: Session,
  token: string,
): Promise<{ answer(params: Params<'answer'>): Promise<unknown>; dismiss(): Promise<void> } | undefined> {
  const pullRequest = pullRequestOf(services, session);
  if (!pullRequest) return undefined;
  for (const need of services.following.needsOf(session)) {
    const offer = await offerFor(services, request, pullRequest, need);
    const item = itemFor(session, need, offer);
    if (item.token !== token) continue;
    const answer = async ({ choice }: Params<'answer'>): Promise<unknown> => {
      if (offer.accept && choice === '1') return offer.accept();
      const hint = item.choices.length > 0 ? 'Its only choice is 1.' : (item.note ?? '');
      throw new SpinneyError('no-such-choice', `${item.name} takes no such answer here, so nothing was done.`, hint);
    };
    return { answer, dismiss: () => services.following.markSeen(pullRequest.known, offer.keys) };
  }
  return undefined;
}
