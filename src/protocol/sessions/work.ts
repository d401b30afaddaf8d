import { abridged, plural } from '../../base/text.ts';
import type { Work } from './model.ts';

interface WorkGroup {
  heading: string;
  items: string[];
}

function groupWork(work: Work): WorkGroup[] {
  const counted = (noun: string, items: string[]): WorkGroup[] =>
    items.length > 0 ? [{ heading: plural(items.length, noun), items }] : [];
  return [
    ...counted(work.squashed ? 'probably merged commit' : 'unmerged commit', work.commits),
    ...counted('edited file', work.edited),
    ...counted('untracked file', work.untracked),
    ...counted('ignored file', work.ignored),
    ...work.other.map((heading) => ({ heading, items: [] })),
    ...(work.branches ?? []).map((branch) => ({ heading: `commits on the branch ${branch}`, items: [] })),
  ];
}

export function hasWork(work: Work): boolean {
  return groupWork(work).length > 0;
}

/** As in "2 unmerged commits, 1 edited file". */
export function summariseWork(work: Work): string {
  return (
    groupWork(work)
      .map((group) => group.heading)
      .join(', ') || 'no changes'
  );
}

/** Every heading, and as many items under each as fit in about `maxLines`. */
export function listWork(work: Work, maxLines: number): string[] {
  const groups = groupWork(work);
  const room = Math.floor(maxLines / groups.length) - 1;
  const fitting = (items: string[]): string[] => (room >= Math.min(2, items.length) ? abridged(items, room) : []);
  return groups.flatMap(({ heading, items }) => [heading, ...fitting(items).map((item) => `  ${item}`)]);
}

export function describeOtherBranches(branches: string[]): string {
  return `The commits that it made on ${abridged(branches, 4).join(', ')} stay there, unmerged.`;
}
