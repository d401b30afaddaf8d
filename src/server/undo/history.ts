import { pick } from 'es-toolkit';
import { oneLine, shortId } from '../../base/text.ts';
import { countCommits } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { HistoryEntry } from '../../protocol/methods/landing.ts';
import { baseCommitsOf, describeLanded, landedFiles } from '../../worktree/merge/past-merges.ts';
import type { JournalEntry, Landing, Worktree } from '../../worktree/store/records.ts';
import { byTime, isTrashed } from '../../worktree/store/worktree-store.ts';
import { type UndoEntry, undoEntries } from '../../worktree/undo/undo-entries.ts';
import type { DroppedTask } from '../backlog/records.ts';
import type { Action } from '../checkpoints/actions.ts';
import type { Handler, Uses } from '../services.ts';
import type { SessionRecord } from '../sessions/records.ts';

/** Format 1 did not record what landed, and asking git costs a command each. */
const MAX_LOOKED_UP = 20;
const MAX_TASK_CHARS = 60;

/** A discarded pane whose worktree, if it had one, stayed for other sessions. */
interface ClosedPane {
  id: string;
  time: string;
  cause: 'discard';
  by?: string;
  pane: SessionRecord;
}

/** A rewind, or a revert in a review. */
export interface ActionItem extends Pick<Action, 'id' | 'time' | 'cause' | 'by'> {
  action: Action;
  worktree: Worktree;
}

/** A task that was discarded from the backlog. */
interface DroppedItem extends Pick<ClosedPane, 'id' | 'time' | 'cause' | 'by'> {
  dropped: DroppedTask;
}

export type HistoryItem = UndoEntry | ClosedPane | DroppedItem | ActionItem;

/** Those whose worktrees are there, or were cleaned up unasked, as one is that a rewind has left with no work. */
function actionItems(
  { actions, repository }: Uses<'actions' | 'repository'>,
  entries: readonly JournalEntry[],
): ActionItem[] {
  const tidied = entries.filter(isTrashed).filter(({ cause }) => cause === 'exit' || cause === 'sweep');
  const worktrees = [...tidied.map(({ worktree }) => worktree), ...repository.store.worktrees];
  return actions.all.flatMap((action) => {
    const worktree = worktrees.findLast(({ id }) => id === action.worktree);
    return worktree ? { ...pick(action, ['id', 'time', 'cause', 'by']), action, worktree } : [];
  });
}

/** All that can be undone among these entries, the closed panes, dropped tasks, rewinds and reverts, newest first. */
export function historyItemsAmong(
  services: Uses<'sessions' | 'actions' | 'repository'>,
  entries: readonly JournalEntry[],
): HistoryItem[] {
  const panes = services.sessions.closed.flatMap((pane): ClosedPane[] =>
    pane.discarded ? [{ id: pane.id, cause: 'discard', ...pane.discarded, pane }] : [],
  );
  const tasks = services.sessions.queued.dropped.map(
    (dropped): DroppedItem => ({ id: dropped.task.id, cause: 'discard', ...pick(dropped, ['time', 'by']), dropped }),
  );
  return [...undoEntries(entries), ...panes, ...tasks, ...actionItems(services, entries)].sort((one, other) =>
    byTime(other, one),
  );
}

async function summaryOf(git: Git, landing: Landing, mayLookUp: boolean): Promise<string> {
  if (typeof landing.summary === 'string') return landing.summary;
  const vague = `its work, as ${shortId(landing.after)}`;
  if (!mayLookUp) return vague;
  return countCommits(git, '--no-merges', landing.after, '--not', ...baseCommitsOf(landing))
    .then(async (count) => describeLanded(count, await landedFiles(git, landing)))
    .catch(() => vague);
}

async function describeItem(git: Git, item: HistoryItem, mayLookUp: boolean): Promise<HistoryEntry> {
  const { id, cause, time } = item;
  const common = { id, cause, time, ...(item.by && { byAgent: true }) };
  if ('pane' in item) return { ...common, name: item.pane.name, summary: 'its pane', merge: null };
  if ('dropped' in item) {
    const { name, params } = item.dropped.task;
    const summary = `a queued task: ${oneLine(params.prompt ?? params.command?.join(' ') ?? 'no prompt', MAX_TASK_CHARS)}`;
    return { ...common, name, summary, merge: null };
  }
  if ('action' in item)
    return { ...common, name: item.worktree.name, summary: item.action.summary, merge: null, isKept: true };
  const { worktree, removal, landing, collection } = item;
  const collected = collection ? { target: collection.into.name, commit: collection.after } : null;
  const landed = landing
    ? await summaryOf(git, landing, mayLookUp)
    : collection && `its work, given to ${collection.into.name}`;
  const [ignored] = /\d+ ignored files?/.exec(removal?.summary ?? '') ?? [];
  return {
    ...common,
    name: worktree.name,
    summary: landed ? [landed, ...(ignored ? [`${ignored} in the trash`] : [])].join('; ') : (removal?.summary ?? ''),
    merge: landing ? { target: landing.target, commit: landing.after } : collected,
    ...(!removal && { isKept: true }),
  };
}

export const history: Handler<'history'> = async (services, { repository }) => {
  const entries: HistoryEntry[] = [];
  for (const item of historyItemsAmong(services, await repository.store.everything()))
    entries.push(await describeItem(repository.git, item, entries.length < MAX_LOOKED_UP));
  return { entries };
};
