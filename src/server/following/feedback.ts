// Other people's text on its way to an agent: it is made plain, shown to the user, and sent only as it was shown.

import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../../base/errors.ts';
import { MAX_PROMPT_BYTES } from '../../base/limits.ts';
import { forgeFor } from '../../forge/choose.ts';
import { promptForFeedback } from '../../protocol/describe/feedback.ts';
import type { FailedCheck, ShownThread } from '../../protocol/forge.ts';
import type { Repository } from '../../worktree/repository.ts';
import { givePrompt } from '../agents/prompt.ts';
import { tokenOf } from '../inbox/dialog.ts';
import { requireUserForPullRequest } from '../rpc/permissions.ts';
import type { Request, Services, Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { repositoryOf } from './ask.ts';
import { type KnownPullRequest, pullRequestOf } from './known-pull-request.ts';
import { failedIn, keyOfCheck, keysOfThread } from './news.ts';
import { plainCheck, plainLog, plainThread } from './plain.ts';
import { requireAgent } from './recipient.ts';
import type { BranchRecord } from './records.ts';
import { locateThreads } from './thread-places.ts';

/** The jobs of a matrix fail alike, and each log costs quota. */
const MAX_LOGS = 5;
/** Within the time that `spinney inbox` gives an item. */
const LOGS_PATIENCE_MS = 5000;

/** Something to show, and the keys of the news that it holds. */
type Keyed<T> = { shown: T; keys: string[] };

function keyed<T extends object>(
  { sent }: BranchRecord,
  text: T,
  keys: string[],
): Keyed<T & { token: string; isSent: boolean }> {
  const token = tokenOf(JSON.stringify([keys, text]));
  return { keys, shown: { ...text, token, isSent: sent.includes(keys.at(-1) ?? '') } };
}

/** Each log is fetched once. One that is missing or slow is left out, and tried again the next time. */
export async function fetchLogs(
  { following, log }: Uses<'following' | 'log'>,
  { env }: Request,
  pullRequest: KnownPullRequest,
  among = failedIn(pullRequest.standing),
): Promise<void> {
  const { known, standing } = pullRequest;
  const wanted = among.slice(0, MAX_LOGS).filter((check) => !(keyOfCheck(standing, check) in known.logs));
  if (wanted.length === 0 || following.isLimited) return;
  const fetchAll = async (): Promise<void> => {
    const forge = await forgeFor(repositoryOf(standing), { env });
    const results = await Promise.allSettled(
      wanted.map(async (check) => {
        const text = await forge.logOf(check);
        if (text) known.logs[keyOfCheck(standing, check)] = plainLog(text);
      }),
    );
    await following.save();
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  };
  const fetching = fetchAll().catch((error: unknown) => log.error("a check's log", error));
  await Promise.race([fetching, delay(LOGS_PATIENCE_MS, undefined, { ref: false })]);
}

export function showChecks({ known, standing }: KnownPullRequest, checks = failedIn(standing)): Keyed<FailedCheck>[] {
  return checks.map((check) => {
    const key = keyOfCheck(standing, check);
    return keyed(known, { ...plainCheck(check), log: known.logs[key] ?? null }, [key]);
  });
}

/** A thread's place is not part of its token, so that an agent's edits do not put the token out of date. */
export async function showThreads(
  repository: Repository,
  pullRequest: KnownPullRequest,
  threads = pullRequest.standing.threads,
): Promise<Keyed<ShownThread>[]> {
  const { worktree, known, standing } = pullRequest;
  const located = await locateThreads(repository, worktree, standing.head.commit, threads);
  return located.map(({ thread, code, place }) => {
    const { shown, keys } = keyed(known, { ...plainThread(thread), code }, keysOfThread(thread));
    return { shown: { ...shown, place }, keys };
  });
}

export interface Feedback {
  checks: Keyed<FailedCheck>[];
  threads: Keyed<ShownThread>[];
}

export function shownIn({ checks, threads }: Feedback): { checks: FailedCheck[]; threads: ShownThread[] } {
  return { checks: checks.map(({ shown }) => shown), threads: threads.map(({ shown }) => shown) };
}

export function keysIn({ checks, threads }: Feedback): string[] {
  return [...checks, ...threads].flatMap(({ keys }) => keys);
}

/** It leaves room for what else an agent is told along with a prompt. */
export function fitsInPrompt(feedback: Feedback): boolean {
  return Buffer.byteLength(promptForFeedback(shownIn(feedback))) <= MAX_PROMPT_BYTES * 0.9;
}

/** The threads and checks that these tokens stand for. It fails unless they can be sent just as they were shown. */
export async function feedbackFor(
  services: Services,
  request: Request,
  session: Session,
  tokens: string[],
): Promise<KnownPullRequest & Feedback> {
  await requireUserForPullRequest(request);
  requireAgent(session);
  const pullRequest = pullRequestOf(services, session);
  const chosen = <T extends { token: string }>(all: Keyed<T>[]): Keyed<T>[] =>
    all.filter(({ shown }) => tokens.includes(shown.token));
  const found = pullRequest && {
    ...pullRequest,
    checks: chosen(showChecks(pullRequest)),
    threads: chosen(await showThreads(request.repository, pullRequest)),
  };
  if (found && found.checks.length + found.threads.length === new Set(tokens).size) return found;
  const { name } = session.record;
  const message = `The pull request of ${name} has changed since you saw it, so nothing was sent.`;
  throw new SpinneyError('changed', message, `Read it again: spinney pr ${name}`);
}

export async function giveFeedback(
  services: Services,
  request: Request,
  { session, known }: KnownPullRequest,
  feedback: Feedback,
): Promise<void> {
  requireAgent(session);
  if (!fitsInPrompt(feedback))
    throw new SpinneyError(
      'too-large',
      'That is more than one prompt can hold, so nothing was sent.',
      'Send fewer at a time.',
    );
  await givePrompt(services, request, { session: session.record.id, text: promptForFeedback(shownIn(feedback)) });
  await services.following.markSeen(known, keysIn(feedback), { areSent: true });
}
