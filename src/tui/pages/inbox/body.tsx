import { clamp } from 'es-toolkit';
import { Box } from 'ink';
import { type ReactElement, type ReactNode, useState } from 'react';
import { plural } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { BOLD, DIM, glyphsOf, type Span, styled } from '../../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../../terminal/cells/text.ts';
import { Lines, List, type Pointer, Rule, windowOf } from '../../widgets/cells.tsx';
import { Beside } from '../../widgets/frames.tsx';
import { cardOf, type Entry, kindSpan, rowOf, workingRow } from './entries.ts';

/** From this width the list stands beside the item. Below it, it is above. */
const COLUMNS_FOR_LIST_BESIDE = 120;
const MAX_SIDE_COLUMNS = 64;
const CARD_ROWS = 2;
const MORE = styled('yellow', 'bold');

/** How the page is divided. `item` is the room for text, under the item's heading. */
export interface Division {
  list: Size;
  item: Size;
  isWide: boolean;
}

export function divide({ columns, rows }: Size, count: number): Division {
  if (columns < COLUMNS_FOR_LIST_BESIDE) {
    const listRows = Math.min(count, Math.max(1, Math.floor(rows / 4)));
    return {
      list: { columns, rows: listRows },
      item: { columns: columns - 2, rows: rows - listRows - 1 },
      isWide: false,
    };
  }
  const side = Math.min(MAX_SIDE_COLUMNS, Math.floor(columns / 3));
  return {
    list: { columns: side, rows: rows - 1 },
    item: { columns: columns - side - 3, rows: rows - 1 },
    isWide: true,
  };
}

export interface Scrolled {
  lines: Run[][];
  /** The indexes of the first and the last line in sight. */
  first: number;
  last: number;
  showFrom(line: number): void;
  scrollBy(lines: number): void;
}

/** The lines that fit in `rows`. The first and the last say how many more there are, so that a part never passes for all. */
export function useScrolled(all: Run[][], rows: number, subject: string, startsAtEnd: boolean): Scrolled {
  const [place, setPlace] = useState<{ subject: string; top: number }>();
  const last = Math.max(0, all.length - rows);
  const top = Math.min(last, place?.subject === subject ? place.top : startsAtEnd ? last : 0);
  const lines = all.slice(top, top + rows);
  if (top > 0)
    lines[0] = glyphsOf([
      [`↑ ${plural(top + 1, 'more line')}`, MORE],
      ['  b scrolls', DIM],
    ]);
  if (top < last)
    lines[rows - 1] = glyphsOf([
      [`↓ ${plural(last - top + 1, 'more line')}`, MORE],
      ['  Space scrolls', DIM],
    ]);
  return {
    lines,
    first: top > 0 ? top + 1 : 0,
    last: top + rows - (top < last ? 2 : 1),
    showFrom: (line) => setPlace({ subject, top: Math.max(0, line - 1) }),
    scrollBy: (by) => setPlace({ subject, top: clamp(top + by, 0, last) }),
  };
}

interface BodyProps {
  division: Division;
  entries: Entry[];
  entry: Entry;
  /** They are listed too, where there is room. */
  working: SessionInfo[];
  onChoose?(entry: Entry): void;
  /** What is under the entry's heading. */
  children: ReactNode;
}

function Heading({
  entry: { name, session },
  place,
  columns,
}: {
  entry: Entry;
  place: string;
  columns: number;
}): ReactElement {
  const left: Span[] = [['─ ', DIM], [fit(name, columns - 4), BOLD], [' ']];
  if (session) left.push(['· ', DIM], kindSpan(session.need.kind), [` · ${session.agent} `, DIM]);
  const room = columns - widthOf(left.map(([text]) => text).join('')) - place.length - 5;
  if (session?.task && room > 12) left.push([`· ${fit(session.task, room)} `, DIM]);
  return <Rule left={left} right={place && room > 0 ? [[place, DIM]] : []} />;
}

/** The list, and beside or below it the entry that the user is on. */
export function InboxBody({
  division: { list, item, isWide },
  entries,
  entry,
  working,
  onChoose,
  children,
}: BodyProps): ReactElement {
  const current = entries.indexOf(entry);
  const capacity = isWide ? Math.floor(list.rows / CARD_ROWS) : list.rows;
  const place = entries.length > capacity && current >= 0 ? ` ${current + 1} of ${entries.length} ─` : '';
  const detail = (
    <>
      <Heading entry={entry} place={isWide ? '' : place} columns={item.columns + 2} />
      <Box flexDirection="column" marginX={1} height={item.rows}>
        {children}
      </Box>
    </>
  );
  if (!isWide) {
    const widest = Math.max(0, ...entries.map(({ name, session }) => (session ? widthOf(name) : 0)));
    const row = (each: Entry, isCurrent: boolean): Run[] =>
      rowOf(each, isCurrent, Math.min(widest, Math.floor(list.columns * 0.4)), list.columns);
    return (
      <>
        <List height={list.rows} items={entries} current={current} row={row} onClick={onChoose} />
        {detail}
      </>
    );
  }
  const shown = entries.slice(...windowOf(entries.length, current, capacity));
  // With a blank line under each, if all fit so.
  const cardRows = entries.length * (CARD_ROWS + 1) <= list.rows ? CARD_ROWS + 1 : CARD_ROWS;
  const cards = shown.flatMap((each) => [...cardOf(each, each === entry, list.columns), []].slice(0, cardRows));
  const busy = working.slice(0, Math.max(0, list.rows - cards.length - 1));
  const onPointer = ({ y, isDrag }: Pointer): void => {
    const clicked = shown[Math.floor(y / cardRows)];
    if (clicked && !isDrag) onChoose?.(clicked);
  };
  return (
    <Box height={item.rows + 1}>
      <Beside isFirst width={list.columns}>
        <Rule left={[['─ Longest wait first ', DIM]]} right={[[place, DIM]]} />
        <Lines lines={cards} onPointer={onPointer} />
        {busy.length > 0 && <Rule left={[['─ Working ', DIM]]} />}
        <Lines lines={busy.map((session) => workingRow(session, list.columns))} />
      </Beside>
      <Beside width={item.columns + 2}>{detail}</Beside>
    </Box>
  );
}
