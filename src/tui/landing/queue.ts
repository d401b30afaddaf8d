import { fullName } from '../../protocol/host-names.ts';
import type { QueueItem, QueueState } from '../../protocol/landing.ts';
import { describeTurn, isFixable } from '../../protocol/outcomes.ts';
import type { UiState } from '../state.ts';
import type { Ui } from '../ui.ts';

/** Any narrower, and the status bar has no room beside the way to help. */
const MIN_COLUMNS_FOR_SUMMARY = 60;

export function thisRun(queue: QueueState | null): QueueItem[] {
  return queue?.items.filter(({ earlier }) => !earlier) ?? [];
}

export function hasHadItsTurn({ state }: QueueItem): boolean {
  return state !== 'waiting' && state !== 'running';
}

/** Failures that are still the user's to deal with. */
function setAside({ queue, sessions }: UiState): QueueItem[] {
  const isOpen = ({ session }: QueueItem): boolean => sessions.some(({ id }) => id === session);
  return queue?.items.filter((item) => isFixable(item) && !item.asked && isOpen(item)) ?? [];
}

/** A few words for the status bar. */
export function queueSummary(state: UiState): string {
  if (state.size.columns < MIN_COLUMNS_FOR_SUMMARY) return '';
  const items = thisRun(state.queue);
  const running = items.findLast((item) => item.state === 'running');
  const place = items.length > 1 ? ` ${items.filter(hasHadItsTurn).length + 1}/${items.length}` : '';
  if (state.queue?.isRunning) return `${running ? describeTurn(running) : 'merging'}${place}`;
  const { length } = setAside(state);
  return length > 0 ? `${length} set aside` : '';
}

export async function askToFix(ui: Ui, item: QueueItem): Promise<void> {
  const name = fullName(item);
  const { asked } = await ui.during(`Asking the agent of ${name}…`, ui.client.call('askToFix', { item: item.id }));
  ui.say(
    asked ? `Asked the agent of ${name}. Merge again when it is done.` : `${name} no longer conflicts. Merge again.`,
  );
}

/** The focused session's, else the latest. */
export async function askAboutLastFailure(ui: Ui): Promise<void> {
  const failures = setAside(ui.state);
  const item = failures.find(({ session }) => session === ui.state.focus) ?? failures.at(-1);
  if (item) await askToFix(ui, item);
  else ui.say(`No failed merge is waiting for its agent. ${ui.keyHint('queue')} shows the queue.`);
}

/** The server's hints name commands. Here there are keys for the same. */
export function hintFor({ error }: QueueItem, fixKey: string): string {
  const hints: Record<string, string> = {
    conflict: `${fixKey} merges the target into its worktree, and asks its agent to resolve them.`,
    'check-failed': `Nothing was changed. ${fixKey} sends the output to its agent.`,
    'message-refused': 'Merge again, and press e to write a message that it accepts.',
  };
  return hints[error?.code ?? ''] ?? error?.hint ?? '';
}
