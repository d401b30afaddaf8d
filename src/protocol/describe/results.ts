// The words for results, shared so that a key and its command say the same.
import type { ErrorReport } from '../../base/errors.ts';
import { abridged, plural, printable, shortId } from '../../base/text.ts';
import { fullName, type Hosted, qualify } from '../host-names.ts';
import type {
  CollectResult,
  HistoryEntry,
  MergeResult,
  PushResult,
  QueueItem,
  Resolved,
  SyncResult,
  UndoResult,
} from '../methods/landing.ts';
import type { Forecast } from '../review.ts';
import { type CheckoutStatus, type DiscardResult, describeOtherBranches, type SessionInfo } from '../sessions.ts';

/** A merge of a child is a collection. */
export function isCollection(result: MergeResult): result is CollectResult {
  return 'collected' in result;
}

function describeArrival(result: MergeResult): string {
  const { target, commit, files } = result;
  const name = fullName(result);
  if (commit) return `Merged ${name} into ${target} (${shortId(commit)}, ${plural(files.length, 'file')}).`;
  if (!isCollection(result) || files.length + result.conflicts.length === 0)
    return `${name} has nothing that ${target} lacks.`;
  const { conflicts } = result;
  const rest = conflicts.length > 0 ? ` Resolve the conflicts there, in ${abridged(conflicts, 20).join(', ')}.` : '';
  return `Collected ${name} into the files of ${target} (${plural(files.length, 'file')}, uncommitted).${rest}`;
}

const RESOLUTIONS: Record<Resolved['kind'], string> = {
  changelog: 'entries merged',
  dependencies: 'dependencies merged',
  lockfile: 'made again',
};

/** A sentence that follows another, or nothing. */
export function describeResolved({ resolved = [] }: { resolved?: Resolved[] }): string {
  const named = resolved.map(({ path, kind }) => `${path} (${RESOLUTIONS[kind]})`);
  return named.length > 0 ? ` Resolved ${abridged(named, 20).join(', ')}.` : '';
}

/** A sentence for each kind of thing that did not land. */
function describeRemains(result: MergeResult): string[] {
  const { kept, leftOut, undo, large = [], onlyStaged = [], branches = [], submodules = [] } = result;
  const named = (paths: string[]): string => abridged(paths, 4).join(', ');
  const ignored = leftOut.slice(large.length + onlyStaged.length);
  const trash = `in the trash instead: spinney undo ${undo} --worktree-only`;
  const command = `spinney ${isCollection(result) ? 'collect' : 'merge'} ${fullName(result)} --with-large`;
  return [
    submodules.length > 0 && `Its commits in ${named(submodules)} came along, on a branch there. Push them from there.`,
    branches.length > 0 && describeOtherBranches(branches),
    onlyStaged.length > 0 &&
      `What was only staged of ${named(onlyStaged)} ${kept ? 'is still staged.' : `is ${trash}`}`,
    ignored.length > 0 && `Git ignores ${named(ignored)}, so that is ${trash}`,
    large.length > 0 && `Left out: ${named(large)}. To land that too: ${command}`,
  ].filter((sentence) => sentence !== false);
}

export function describeMerge(result: MergeResult): string {
  const branch = result.keptBranch ? `, and its branch ${result.keptBranch} stays` : '';
  const fate = `Its worktree ${result.kept ? `stays: ${result.kept}` : `is cleaned up${branch}`}.`;
  const flaky = result.flaky
    ? [`The check is flaky: it failed once, then passed. See how: spinney queue ${fullName(result)}`]
    : [];
  return [describeArrival(result) + describeResolved(result), fate, ...describeRemains(result), ...flaky].join(' ');
}

/** What someone asks for, as opposed to a clean-up. */
const DEEDS = ['merge', 'discard', 'rewind', 'revert'];

/** The last deed of the user's, or without one, of an agent's. Give the newest first. */
export function lastUndoableIn(entries: HistoryEntry[]): HistoryEntry | undefined {
  const undoable = entries.filter(({ cause }) => DEEDS.includes(cause));
  return undoable.find(({ byAgent }) => !byAgent) ?? undoable[0];
}

/** What an agent can put right, by the code of the error, and the words for it in a list. */
const SETBACKS: Record<string, string> = {
  conflict: 'conflicts',
  'conflict-markers': 'has markers',
  'check-failed': 'check failed',
  'hook-refused': 'hook refused',
};

export function isFixable({ error, targetFails }: QueueItem): boolean {
  return error !== null && !targetFails && error.code in SETBACKS;
}

export function describeQueueItem({ state, step, error, result, targetFails }: QueueItem): string {
  if (targetFails) return 'target fails';
  if (state === 'running') return step ?? 'merging';
  if (state === 'failed') return SETBACKS[error?.code ?? ''] ?? 'refused';
  if (result && isCollection(result) && result.files.length > 0) return 'collected';
  return result?.commit === null ? 'nothing new' : state;
}

function having(items: QueueItem[], state: QueueItem['state']): QueueItem[] {
  return items.filter((item) => item.state === state && !item.earlier);
}

/** As in "3 merged, 2 set aside". */
export function countQueue(items: QueueItem[]): string {
  const count = (state: QueueItem['state']): number => having(items, state).length;
  const others = { cancelled: count('cancelled'), 'set aside': count('failed') };
  const said = Object.entries(others).flatMap(([word, number]) => (number > 0 ? `${number} ${word}` : []));
  return [`${count('merged')} merged`, ...said].join(', ');
}

/** As in "3 merged, 2 set aside: api (conflicts), docs (check failed)." */
export function summariseQueue(items: QueueItem[]): string {
  const reasons = having(items, 'failed').map((item) => `${fullName(item)} (${describeQueueItem(item)})`);
  return `${countQueue(items)}${reasons.length > 0 ? ': ' : ''}${reasons.join(', ')}.`;
}

export const COMMITTED_FIRST = 'Its uncommitted work was committed first.';

export function describeSync(result: SyncResult): string {
  const { pulled } = result;
  const before = pulled
    ? `Merged ${plural(pulled.commits, 'commit')} of ${pulled.from} into ${fullName(result)}. `
    : '';
  return before + describeSyncWithTarget(result);
}

function describeSyncWithTarget(result: SyncResult): string {
  const { target, commits, committed, conflicts, asked } = result;
  const name = fullName(result);
  const first = (committed ? ` ${COMMITTED_FIRST}` : '') + describeResolved(result);
  if (conflicts.length > 0) {
    const next = asked ? ' Its agent has been asked to resolve them.' : '';
    return `${name} has conflicts with ${target} to resolve in ${plural(conflicts.length, 'file')}.${first}${next}`;
  }
  if (result.withdrawn) return `What was taken off ${target} is now gone from ${name} too.${first}`;
  if (commits === 0) return `${name} already has all of ${target}.${first}`;
  return `Merged ${plural(commits, 'commit')} of ${target} into ${name}.${first}`;
}

export function describePush({ remote, branch, commit, leftBehind, url, opened }: PushResult): string {
  const without = leftBehind ? `, without the ${plural(leftBehind, 'unpushed commit')} that it started from` : '';
  const next = url === null ? '' : ` ${opened ? 'Its pull request is' : 'Open a pull request at'} ${url}`;
  return `Pushed ${branch} to ${remote} (${shortId(commit)})${without}.${next}`;
}

/** Says what became of the merge, the rewind or the revert, if the entry was one. */
export function describeUndo(result: UndoResult): string | undefined {
  const { merge, undone, host } = result;
  const name = fullName(result);
  if (undone) {
    const saved = undone.saved ? ` What was done since is saved as checkpoint ${undone.saved}.` : '';
    return `Undid the ${undone.cause} ${undone.cause === 'rewind' ? 'of' : 'in'} ${name} (${undone.summary}).${saved}`;
  }
  if (!merge) return undefined;
  const { target, outcome, commit, renewed = [] } = merge;
  if (outcome === 'left') return `The work of ${name} stays in ${target}.`;
  if (outcome === 'taken-back') return `${target} is back where it was before ${name} was merged.`;
  const reverted = commit
    ? `Reverted ${name} in ${target} (${shortId(commit)}).${describeResolved(merge)}`
    : `${target} no longer had the work of ${name}.`;
  if (renewed.length === 0) return reverted;
  return `${reverted} That work is also in ${renewed.map((other) => qualify(host, other)).join(', ')}, under new commit ids, and can land from there.`;
}

function describeRemoval(verb: string, result: DiscardResult & Hosted, howToUndo?: string): string {
  const { undo, note } = result;
  const wayBack = undo && `${howToUndo ?? `"spinney undo ${undo}"`} brings it back.`;
  return [`${verb} ${fullName(result)}.`, note, wayBack].filter(Boolean).join(' ');
}

export function describeDiscard(result: DiscardResult & Hosted, howToUndo?: string): string {
  return describeRemoval('Discarded', result, howToUndo);
}

/** For a session whose pull request has been merged. */
export function describeCleanUp(result: DiscardResult & Hosted, howToUndo?: string): string {
  return describeRemoval('Cleaned up', result, howToUndo);
}

export function describeRelease(result: { name: string; path: string; note: string | null } & Hosted): string {
  return [`Released ${fullName(result)}. ${result.path} stays as it is.`, result.note].filter(Boolean).join(' ');
}

/** As in "↑2 ↓1 +48 −7", leaving out what is zero. */
export function describeCounts({ ahead, behind, added, removed }: CheckoutStatus): string {
  const counts = { '↑': ahead, '↓': behind, '+': added, '−': removed };
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([sign, count]) => sign + (count < 10_000 ? count : `${Math.round(count / 1000)}k`))
    .join(' ');
}

export function describeDirt({ dirty }: CheckoutStatus): 'dirty' | 'clean' | 'unchecked' {
  if (dirty === null) return 'unchecked';
  return dirty ? 'dirty' : 'clean';
}

export function describeBranch({ branch, dirty, host, isolated, path }: SessionInfo): string {
  // No one has asked git about the folder of a plain remote session.
  if (host && !isolated) return printable(path);
  return branch || (dirty === null ? '(not git)' : '(detached)');
}

/** For showing: each session in it is called as a command would call it. */
export function withFullNames({ conflicts, order, unchecked }: Forecast): Forecast {
  const at = (entry: object, name: string): string => fullName({ ...(entry as Hosted), name });
  return {
    conflicts: conflicts.map((clash) => ({
      ...clash,
      name: fullName(clash),
      with: clash.isTarget ? clash.with : at(clash, clash.with),
    })),
    order: order.map((step) => ({
      ...step,
      name: fullName(step),
      blockedBy: step.blockedBy.map((other) => (other === step.target ? other : at(step, other))),
    })),
    unchecked: unchecked.map((entry) => ({ ...entry, name: fullName(entry) })),
  };
}

/** Whether a refusal asks about other people's code. The other kind of `untrusted` is about project.json alone. */
export function asksAboutCode({ code, message }: ErrorReport): boolean {
  return code === 'untrusted' && message.endsWith(RUNS_AS_YOU);
}

export const RUNS_AS_YOU = 'code would run as you.';
