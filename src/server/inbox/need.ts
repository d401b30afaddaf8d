import { reportedKind } from '../../agents/dialogs/offer.ts';
import { summaryOf } from '../../agents/dialogs/requests.ts';
import { oneLine } from '../../base/text.ts';
import type { Need } from '../../protocol/methods/inbox.ts';
import { describeLimit } from '../../protocol/usage.ts';
import type { Session } from '../sessions/session.ts';

/** Until its screen has been read, it goes by what the program has reported. */
function needOfDialog({ asking, watch, setupFailure, stateSince, waitingSince }: Session): Need {
  if (setupFailure) return { kind: 'setup-failed', ...setupFailure };
  const since = stateSince ?? waitingSince ?? new Date().toISOString();
  if (asking) return { ...asking, since };
  const open = watch?.hooks.requests.distinct ?? [];
  const [request, another] = open;
  const summary = request && !another ? summaryOf(request) : oneLine(watch?.reading?.detail ?? '');
  return { kind: watch ? (reportedKind(watch.reading, open) ?? 'permission') : 'question', summary, since };
}

/** The most pressing thing that a session wants of the user. */
export function needOf(session: Session): Need | null {
  const { setAside, outcome, unseenSince } = session.record;
  const aside = session.watch?.hooks.requests.aside;
  if (session.state === 'needs-input') return needOfDialog(session);
  if (setAside) return { kind: 'merge-failed', summary: oneLine(setAside.message), since: setAside.since };
  if (aside) return { kind: 'question', summary: summaryOf(aside.request), since: aside.since };
  if (!outcome || !unseenSince) return null;
  const limit = session.usage?.limit;
  if (limit) return { kind: 'failed', summary: describeLimit(limit), since: unseenSince };
  return { kind: outcome.kind, summary: outcome.summary, since: unseenSince };
}
