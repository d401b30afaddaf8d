import type { ComponentType } from 'react';
import { plural, printable, shortId } from '../../base/text.ts';
import { isCollection } from '../../protocol/family.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { QueueItem, QueueState } from '../../protocol/landing.ts';
import { countQueue, describeMerge, describeTurn } from '../../protocol/outcomes.ts';
import { PageFrame } from '../dialogs/page-frame.ts';
import type { Layer } from '../draw/compositor.ts';
import { Grid } from '../draw/grid.ts';
import type { Regions } from '../draw/regions.ts';
import type { Rect } from '../geometry.ts';
import { graphemes, widthOf } from '../text.ts';
import type { Hint } from '../views/key-hints.tsx';
import { hasHadItsTurn, hintFor, thisRun } from './queue.ts';
import { QueueRow, QueueRule, QueueVerdict } from './queue-views.tsx';

const MAX_NAME_COLUMNS = 28;
/** On this page it needs no prefix, and cannot be rebound. */
export const FIX_KEY = 'F';

export interface QueuePicture {
  queue: QueueState | null;
  selected?: QueueItem;
  output: string[];
  linesFromEnd: number;
  hints: Hint[];
  whenEmpty: string;
}

function progressOf(queue: QueueState | null, whenEmpty: string): string {
  const items = thisRun(queue);
  if (items.length === 0) return whenEmpty;
  return queue?.isRunning ? `${items.filter(hasHadItsTurn).length} of ${items.length} done` : countQueue(items);
}

function noteOn({ result, error, asked, earlier }: QueueItem): string {
  if (result?.commit)
    return `${shortId(result.commit)}, ${plural(result.files.length, 'file')}${result.kept ? ', kept' : ''}`;
  if (result && isCollection(result)) return plural(result.files.length, 'file');
  const files = error?.code.startsWith('conflict') && error.details?.join(', ');
  return [asked && 'agent asked', earlier && 'earlier run', files].filter(Boolean).join(' · ');
}

/** Bulk text goes straight into a grid. Long lines wrap, and only those in view are measured. */
function outputGrid(lines: string[], { columns, rows }: Rect): Grid {
  const wrapped = lines.slice(-rows).flatMap((line) => {
    const parts: [glyph: string, x: number, width: number][][] = [[]];
    let x = 0;
    for (const glyph of graphemes(printable(line))) {
      const width = Math.min(2, widthOf(glyph));
      if (x + width > columns) {
        parts.push([]);
        x = 0;
      }
      if (width > 0) parts.at(-1)?.push([glyph, x, width]);
      x += width;
    }
    return parts;
  });
  const grid = new Grid(columns, rows);
  wrapped.slice(-rows).forEach((part, y) => {
    for (const [glyph, x, width] of part) grid.put(x, y, [glyph, 0, 0, 0, width]);
  });
  return grid;
}

export function drawQueue(
  { queue, selected, output, hints, whenEmpty, ...picture }: QueuePicture,
  screen: Rect,
  regions: Regions,
): { layers: Layer[]; outputRows: number; linesFromEnd: number } {
  const { columns } = screen;
  const frame = new PageFrame(screen, regions);
  const { layers } = frame;
  let { y } = frame.body;
  const add = <Props extends object>(view: ComponentType<Props>, props: Props): void => {
    const grid = regions.draw(view, props, columns);
    layers.push({ rect: { ...screen, y, rows: grid.rows }, grid });
    y += grid.rows;
  };

  const items = queue?.items ?? [];
  const listRows = Math.max(1, Math.floor((screen.rows - 4) / 2));
  const first = Math.max(0, (selected ? items.indexOf(selected) : 0) - listRows + 1);
  const nameColumns = Math.min(MAX_NAME_COLUMNS, Math.max(...items.map((item) => widthOf(fullName(item)))));
  for (const item of items.slice(first, first + listRows)) {
    const words = { name: fullName(item), state: item.state, word: describeTurn(item), note: noteOn(item) };
    add(QueueRow, { ...words, isSelected: item === selected, nameColumns, columns });
  }
  if (selected) {
    const { result, error } = selected;
    const place = items.length > listRows ? `${items.indexOf(selected) + 1} of ${items.length}` : '';
    add(QueueRule, { title: fullName(selected), detail: place, columns });
    if (result) add(QueueVerdict, { message: describeMerge(result), hint: '', isFailure: false });
    if (error)
      add(QueueVerdict, {
        message: error.message,
        hint: selected.asked ? '' : hintFor(selected, FIX_KEY),
        isFailure: true,
      });
  }

  const { result, error } = selected ?? {};
  const isAboutFiles = !!result || error?.code.startsWith('conflict') || output.length === 0;
  const lines = isAboutFiles ? (result?.files ?? error?.details ?? []) : output;
  const rect = { x: 1, y, columns: columns - 2, rows: Math.max(0, screen.rows - 1 - y) };
  const linesFromEnd = Math.min(picture.linesFromEnd, Math.max(0, lines.length - Math.ceil(rect.rows / 2)));
  if (rect.rows > 0) layers.push({ rect, grid: outputGrid(lines.slice(0, lines.length - linesFromEnd), rect) });
  const scroll: Hint[] = lines.length > rect.rows ? [['PgUp', 'scroll']] : [];
  const title = { label: 'Merge queue', title: progressOf(queue, whenEmpty), alert: '' };
  frame.chrome(title, [...hints, ['j k', 'move'], ...scroll, ['Esc', 'close']], 1);
  return { layers, outputRows: rect.rows, linesFromEnd };
}
