// What in a pull request is new to the user. Each piece of news has a key, by which it comes only once.

import { pickBy, union } from 'es-toolkit';
import { plural } from '../../base/text.ts';
import { numberOf } from '../../protocol/describe/pull-requests.ts';
import type { ForgeCheck, ReviewThread, SessionPullRequest } from '../../protocol/forge.ts';
import { FORGE_NEEDS, type ForgeNeedKind, type Need } from '../../protocol/methods/inbox.ts';
import type { BranchRecord, Standing } from './records.ts';

export type ForgeNeed = Need & { kind: ForgeNeedKind };

export function isOpen({ state }: Pick<Standing, 'state'>): boolean {
  return state === 'open' || state === 'draft';
}

export function summarise(standing: Standing): SessionPullRequest {
  const { number, url, state, review, mergeable, threads } = standing;
  const states = new Set(standing.checks.map((check) => check.state));
  const checks = (['failed', 'pending', 'passed'] as const).find((each) => states.has(each)) ?? null;
  return { number, url, state, checks, review, mergeable, threads: threads.filter((each) => !each.isResolved).length };
}

export function keyOfCheck({ head }: Standing, { id }: ForgeCheck): string {
  return `check ${head.commit} ${id}`;
}

export function keysOfThread({ comments }: ReviewThread): string[] {
  return comments.map(({ id }) => `comment ${id}`);
}

export function failedIn({ checks }: Standing): ForgeCheck[] {
  return checks.filter(({ state }) => state === 'failed');
}

function keysOfFailures(standing: Standing): string[] {
  return failedIn(standing).map((check) => keyOfCheck(standing, check));
}

export function newFailures({ standing, seen }: BranchRecord): ForgeCheck[] {
  if (!standing || !isOpen(standing)) return [];
  return failedIn(standing).filter((check) => !seen.includes(keyOfCheck(standing, check)));
}

/** The threads in which someone else has had the last word. Whoever replies has read what came before. */
export function newThreads({ standing, seen }: BranchRecord): ReviewThread[] {
  if (!standing || !isOpen(standing)) return [];
  const seenKeys = new Set(seen);
  return standing.threads.filter(
    (thread) =>
      !thread.isResolved && thread.comments.at(-1)?.isOwn === false && !seenKeys.has(keysOfThread(thread).at(-1) ?? ''),
  );
}

export function keyOfEnd({ state, number }: Standing): string {
  return `${state} ${number}`;
}

/** In our own words alone, since agents can read a summary. */
function summaryOf(known: BranchRecord, kind: ForgeNeedKind): string | undefined {
  const { standing, seen } = known;
  if (!standing) return undefined;
  const number = numberOf(standing);
  if (kind === 'merged' || kind === 'closed') {
    const isNews = standing.state === kind && !seen.includes(keyOfEnd(standing));
    return isNews ? `${number} was ${kind === 'merged' ? kind : 'closed without merging'}` : undefined;
  }
  const { length } = kind === 'review' ? newThreads(known) : newFailures(known);
  if (length === 0) return undefined;
  return kind === 'review'
    ? `New comments in ${plural(length, 'thread')} on ${number}`
    : `${plural(length, 'check')} failed on ${number}`;
}

/** The most pressing first. */
export function needsIn(known: BranchRecord): ForgeNeed[] {
  return FORGE_NEEDS.flatMap((kind) => {
    const summary = summaryOf(known, kind);
    return summary ? { kind, summary, since: known.since[kind] ?? known.heardAt ?? '' } : [];
  });
}

/** Takes in an answer from the forge, and returns the needs that it has brought. */
export function noteAnswer(known: BranchRecord, standing: Standing, time: string): ForgeNeed[] {
  const isSame = known.standing?.number === standing.number;
  const before = isSame ? needsIn(known) : [];
  if (!isSame) Object.assign(known, { isSettled: false, hasMovedOn: false });
  const failures = keysOfFailures(standing);
  // A pull request that is reopened may be closed again.
  const isPast = (key: string): boolean =>
    key.startsWith('check ') ? !key.includes(standing.head.commit) : key.startsWith('closed ') && isOpen(standing);
  Object.assign(known, {
    standing,
    number: standing.number,
    heardAt: time,
    seen: known.seen.filter((key) => !isPast(key)),
    sent: known.sent.filter((key) => !isPast(key)),
    since: Object.fromEntries(before.map(({ kind, since }) => [kind, since])),
    logs: pickBy(known.logs, (_, key) => failures.includes(key)),
  });
  return needsIn(known).filter(({ kind }) => !before.some((need) => need.kind === kind));
}

/** The branch has moved on its remote. What failed before is then of no interest, however late the forge says so. */
export function notePush(known: BranchRecord, tip: string | null): void {
  const { standing } = known;
  if (tip && standing && tip !== standing.head.commit) {
    if (known.tip === standing.head.commit) known.seen = union(known.seen, keysOfFailures(standing));
    known.hasMovedOn ||= standing.state === 'merged';
  }
  known.tip = tip;
}
