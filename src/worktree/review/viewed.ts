import { uniqBy } from 'es-toolkit';
import type { ViewedFile } from '../../protocol/methods/review.ts';

/** Beyond these, the oldest marks go, and their files show as not viewed. */
const MAX_FOR_A_FILE = 16;
const MAX_MARKS = 10_000;

function sidesOf({ version }: ViewedFile): [from: string, to: string] {
  const [from = '', to = ''] = version.split('..');
  return [from, to];
}

/**
 * A mark is on a change, from one content of a file to another, so viewing one turn says nothing of the rest. But who has
 * viewed a change and then the one that followed it has viewed the two together.
 */
export function withMark(marks: ViewedFile[], mark: ViewedFile, isViewed: boolean): ViewedFile[] {
  const { path } = mark;
  const [from, to] = sidesOf(mark);
  const own = marks.filter((each) => each.path === path);
  const others = marks.filter((each) => each.path !== path);
  if (!isViewed) return [...others, ...own.filter((each) => sidesOf(each)[1] !== to)];
  const sides = own.map(sidesOf);
  const starts = [...sides.flatMap(([start, end]) => (end === from ? start : [])), from];
  const ends = [...sides.flatMap(([start, end]) => (start === to ? end : [])), to];
  const joined = starts.flatMap((start) => ends.map((end) => ({ path, version: `${start}..${end}` })));
  const newestFirst = uniqBy([...own, ...joined].reverse(), ({ version }) => version);
  return [...others, ...newestFirst.slice(0, MAX_FOR_A_FILE).reverse()].slice(-MAX_MARKS);
}
