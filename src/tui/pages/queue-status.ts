import type { ErrorReport } from '../../base/errors.ts';
import { describeQueueItem, isFixable } from '../../protocol/describe/results.ts';
import type { QueueItem, QueueState } from '../../protocol/methods/landing.ts';
import { sessionWith, type UiState } from '../app/state.ts';

/** Any narrower, and the status bar has no room beside the way to help. */
const MIN_COLUMNS_FOR_SUMMARY = 60;
/** Of a program's output, a dialog shows the end. The queue's page has the rest. */
const MAX_OUTPUT_LINES = 8;

export function thisRun(queue: QueueState | null): QueueItem[] {
  return queue?.items.filter(({ earlier }) => !earlier) ?? [];
}

export function hasHadItsTurn({ state }: QueueItem): boolean {
  return state !== 'waiting' && state !== 'running';
}

/** Failures that are still the user's to deal with. */
export function setAside(state: UiState): QueueItem[] {
  return state.queue?.items.filter((item) => isFixable(item) && !item.asked && sessionWith(state, item.session)) ?? [];
}

/** A few words for the status bar. */
export function queueSummary(state: UiState): string {
  if (state.size.columns < MIN_COLUMNS_FOR_SUMMARY) return '';
  const items = thisRun(state.queue);
  const running = items.find(({ step }) => step) ?? items.findLast((item) => item.state === 'running');
  const reached = items.filter((item) => item.state !== 'waiting').length;
  const place = items.length > 1 ? ` ${Math.max(1, reached)}/${items.length}` : '';
  if (state.queue?.isRunning) return `${running ? describeQueueItem(running) : 'merging'}${place}`;
  const { length } = setAside(state);
  return length > 0 ? `${length} set aside` : '';
}

/** The server's hints name commands. Here there are keys for the same. */
export function hintFor({ error, targetFails }: QueueItem, fixKey: string): string {
  if (targetFails) return 'No session is blamed. Put the target right, and merge again.';
  const hints: Record<string, string> = {
    conflict: `${fixKey} merges the target into its worktree, and asks its agent to resolve them.`,
    'check-failed': `None of its work has landed. ${fixKey} sends the output to its agent.`,
    'message-refused': 'Merge again, and press e to write a message that it accepts.',
  };
  return hints[error?.code ?? ''] ?? error?.hint ?? '';
}

/** Its details are what a check or a hook printed, and not a list of files. */
export function hasOutput({ code }: ErrorReport): boolean {
  return ['check-failed', 'hook-refused', 'message-refused'].includes(code);
}

/** A failed merge, as a dialog shows it. */
export function forDialog(error: ErrorReport, hint: string): ErrorReport {
  return { ...error, hint, details: hasOutput(error) ? error.details?.slice(-MAX_OUTPUT_LINES) : error.details };
}
