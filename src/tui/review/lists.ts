import { shortId } from '../../base/text.ts';
import { UNCOMMITTED } from '../../protocol/diff-range.ts';
import type { Diff, FileChange } from '../../protocol/review.ts';
import type { Run } from '../../protocol/screen.ts';
import { CURSOR, windowOf } from '../dialogs/page-frame.ts';
import { BOLD, columnsOf, DIM, glyphsOf, type Span, spread, styled } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import { fit } from '../text.ts';
import { countsOf, letterOf } from './labels.ts';
import type { Review } from './review.ts';

interface Item {
  lead: Span;
  text: string;
  cut: 'start' | 'end';
  right: Span[];
}

interface List<T> {
  title: string;
  items: T[];
  current: number;
  hasFocus: boolean;
  present(item: T): Item;
}

function listLines<T>({ title, items, current, hasFocus, present }: List<T>, { columns, rows }: Rect): Run[][] {
  const [first, end] = windowOf(items.length, current, rows - 1);
  const place = end - first < items.length ? ` ${current + 1}/${items.length} ` : '';
  const heading: Span = [` ${title} `, hasFocus ? styled('cyan', 'bold', 'inverse') : BOLD];
  const lines = items.slice(first, end).map((item, offset) => {
    const { lead, text, cut, right } = present(item);
    const isCurrent = first + offset === current;
    const room = columns - columnsOf(glyphsOf([lead, ...right])) - 3;
    const style = hasFocus ? styled(null, 'bold', 'inverse') : BOLD;
    const name: Span = [fit(text, room, cut), isCurrent ? style : undefined];
    return spread([isCurrent ? CURSOR : [' '], lead, [' '], name], [...right, [' ']], columns);
  });
  return [spread([heading], [[place, DIM]], columns, ['─', DIM]), ...lines];
}

export function fileList(review: Review, { files }: Diff, rect: Rect): Run[][] {
  const present = (file: FileChange): Item => {
    const comments = review.comments.all.filter(({ path }) => path === file.path).length;
    const marks = `${comments > 0 ? ` ┃${comments}` : ''}${review.folded.has(file.path) ? ' folded' : ''}`;
    const right: Span[] = [[marks, styled('blue', 'bold')], ...countsOf(file)];
    return { lead: letterOf(file), text: file.path, cut: 'start', right };
  };
  const current = review.row?.file ? files.indexOf(review.row.file) : -1;
  return listLines({ title: 'Files', items: files, current, hasFocus: review.mode.kind === 'files', present }, rect);
}

export function commitList({ scopes, only, mode }: Review, { commits }: Diff, rect: Rect): Run[][] {
  const present = (scope?: string): Item => {
    const commit = commits.find(({ id }) => id === scope);
    const text = commit?.subject ?? (scope === UNCOMMITTED ? 'Not committed yet' : 'All changes');
    return {
      lead: [commit ? shortId(commit.id) : '·'.repeat(7), commit ? styled('yellow') : DIM],
      text,
      cut: 'end',
      right: [],
    };
  };
  const current = scopes.indexOf(only);
  return listLines({ title: 'Commits', items: scopes, current, hasFocus: mode.kind === 'commits', present }, rect);
}
