// Other people's text on its way to an agent: it is made plain, shown to the user, and sent only as it was shown.

import { setTimeout as delay } from 'node:timers/promises';
import { SpinneyError } from '../../base/errors.ts';
import { MAX_PROMPT_BYTES } from '../../base/limits.ts';
import { forgeFor } from '../../forge/choose.ts';
import { promptForFeedback } from '../../protocol/describe/feedback.ts';
import type { FailedCheck, ReviewThread, ShownThread } from '../../protocol/forge.ts';
import type { Repository } from '../../worktree/repository.ts';
import { withComparison } from '../../worktree/review/comparison.ts';
import { Passage } from '../../worktree/review/places.ts';
import { targetOf } from '../../worktree/status/worktree-snapshot.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { givePrompt } from '../agents/prompt.ts';
import { tokenOf } from '../inbox/dialog.ts';
import { requireUserForPullRequest } from '../rpc/permissions.ts';
import type { Request, Services, Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { repositoryOf } from './ask.ts';
import { takesFeedback } from './following.ts';
import { failedIn, keyOfCheck, keysOfThread } from './news.ts';
import { plainCheck, plainLine, plainLog, plainThread } from './plain.ts';
import type { Standing, Trail } from './records.ts';

/** The jobs of a matrix fail alike, and each log costs quota. */
const MAX_LOGS = 5;
/** Within the time that `spinney inbox` gives an item. */
const LOGS_PATIENCE_MS = 5000;

/** Something to show, and the keys of the news that it holds. */
export type Keyed<T> = { shown: T; keys: string[] };

export interface Heard {
  session: Session;
  worktree: Worktree;
  trail: Trail;
  standing: Standing;
}

/** Undefined until the forge has described a pull request of that session's. */
export function heardOf({ following }: Uses<'following'>, session: Session): Heard | undefined {
  const { worktree } = session;
  const trail = following.trailOf(worktree);
  return worktree && trail?.standing && { session, worktree, trail, standing: trail.standing };
}

function keyed<T extends object>(
  { sent }: Trail,
  text: T,
  keys: string[],
): Keyed<T & { token: string; isSent: boolean }> {
  const token = tokenOf(JSON.stringify([keys, text]));
  return { keys, shown: { ...text, token, isSent: sent.includes(keys.at(-1) ?? '') } };
}

/** Each is fetched once. One that is missing or slow is left out, and tried again the next time. */
export async function fetchLogs(
  { following, log }: Uses<'following' | 'log'>,
  { env }: Request,
  heard: Heard,
  among = failedIn(heard.standing),
): Promise<void> {
  const { trail, standing } = heard;
  const wanted = among.slice(0, MAX_LOGS).filter((check) => !(keyOfCheck(standing, check) in trail.logs));
  if (wanted.length === 0 || following.isLimited) return;
  const fetchAll = async (): Promise<void> => {
    const forge = await forgeFor(repositoryOf(standing), { env });
    const results = await Promise.allSettled(
      wanted.map(async (check) => {
        const text = await forge.logOf(check);
        if (text) trail.logs[keyOfCheck(standing, check)] = plainLog(text);
      }),
    );
    await following.save();
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  };
  const fetching = fetchAll().catch((error: unknown) => log.error("a check's log", error));
  await Promise.race([fetching, delay(LOGS_PATIENCE_MS, undefined, { ref: false })]);
}

export function showChecks({ trail, standing }: Heard, checks = failedIn(standing)): Keyed<FailedCheck>[] {
  return checks.map((check) => {
    const key = keyOfCheck(standing, check);
    return keyed(trail, { ...plainCheck(check), log: trail.logs[key] ?? null }, [key]);
  });
}

/** From the files that the forge shows to those that review does, for each side. */
type Passages = Partial<Record<ReviewThread['side'] | 'change', Passage>>;

async function locate(thread: ReviewThread, passages: Passages): Promise<Pick<ShownThread, 'code' | 'place'>> {
  const { file, line } = thread;
  const side = line === null ? 'new' : thread.side;
  const [passage, { change, new: ofHead }] = [passages[side], passages];
  if (file === null || !passage || !ofHead) return { code: null, place: null };
  // A renamed file goes by its new name on both sides.
  const from = { path: side === 'old' ? ((await change?.pathBefore(file)) ?? file) : file, line };
  const [code, place] = await Promise.all([passage.textAt(from), passage.follow(from)]);
  return {
    code: code === undefined ? null : plainLine(code),
    place: place ? { path: await ofHead.pathAfter(file), line: place.line, side } : null,
  };
}

/** Their places are not part of their tokens, so that an agent's edits do not put those out of date. */
export async function showThreads(
  repository: Repository,
  heard: Heard,
  threads = heard.standing.threads,
): Promise<Keyed<ShownThread>[]> {
  const { worktree, trail, standing } = heard;
  const show = async (passages: Passages): Promise<Keyed<ShownThread>[]> => {
    const all: Keyed<ShownThread>[] = [];
    for (const thread of threads) {
      const { code, place } = await locate(thread, passages);
      const { shown, keys } = keyed(trail, { ...plainThread(thread), code }, keysOfThread(thread));
      all.push({ shown: { ...shown, place }, keys });
    }
    return all;
  };
  const head = threads.some(({ file }) => file !== null) && (await repository.git.commitOf(standing.head.commit));
  if (!head) return show({});
  // A damaged worktree has no lines to show them on.
  return withComparison(repository, worktree, {}, async ({ git, from, to }) => {
    const target = await targetOf(git, worktree);
    const base = target && (await git.ask(['merge-base', head, target.remote?.commit ?? target.commit]));
    const ofBase = base && { old: new Passage(git, base, from), change: new Passage(git, base, head) };
    return show({ new: new Passage(git, head, to), ...ofBase });
  }).catch(() => show({}));
}

export function requireAgent(session: Session): void {
  if (takesFeedback(session)) return;
  const { name } = session.record;
  if (session.isRunning && session.isTask)
    throw new SpinneyError(
      'no-agent',
      `${name} is running headless, and takes no prompt.`,
      'Send it when it has ended.',
    );
  const message = `${name} runs no agent, and its program might run other people's text as commands.`;
  throw new SpinneyError('no-agent', message, `Start an agent beside it: spinney new --in ${name}`);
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
): Promise<Heard & Feedback> {
  await requireUserForPullRequest(request);
  requireAgent(session);
  const heard = heardOf(services, session);
  const chosen = <T extends { token: string }>(all: Keyed<T>[]): Keyed<T>[] =>
    all.filter(({ shown }) => tokens.includes(shown.token));
  const found = heard && {
    ...heard,
    checks: chosen(showChecks(heard)),
    threads: chosen(await showThreads(request.repository, heard)),
  };
  if (found && found.checks.length + found.threads.length === new Set(tokens).size) return found;
  const { name } = session.record;
  const message = `The pull request of ${name} has changed since you saw it, so nothing was sent.`;
  throw new SpinneyError('changed', message, `Read it again: spinney pr ${name}`);
}

export async function giveFeedback(
  services: Services,
  request: Request,
  { session, trail }: Heard,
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
  await services.following.markSeen(trail, keysIn(feedback), { areSent: true });
}
