import { abridged, plural } from '../base/text.ts';
import type { Work } from './model.ts';

interface WorkGroup {
  heading: string;
  items: string[];
}

function groupWork(work: Work): WorkGroup[] {
  const counted = (noun: string, items: string[]): WorkGroup[] =>
    items.length > 0 ? [{ heading: plural(items.length, noun), items }] : [];
  return [
    ...counted('unmerged commit', work.commits),
    ...counted('edited file', work.edited),
    ...counted('untracked file', work.untracked),
    ...counted('ignored file', work.ignored),
    ...work.other.map((heading) => ({ heading, items: [] })),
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
  const room = Math.max(1, Math.floor(maxLines / Math.max(1, groups.length)) - 1);
  return groups.flatMap(({ heading, items }) => [heading, ...abridged(items, room).map((item) => `  ${item}`)]);
}
