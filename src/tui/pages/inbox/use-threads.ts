// The inbox's item for new review threads, of which the user chooses those to send.

import { clamp, xor } from 'es-toolkit';
import { useMemo } from 'react';
import type { ShownThread } from '../../../protocol/forge.ts';
import type { InboxItem } from '../../../protocol/methods/inbox.ts';
import type { Run } from '../../../protocol/screen.ts';
import { glyphsOf } from '../../../terminal/cells/spans.ts';
import { linesOfPart, partsOfThread, type ThreadPart } from '../../pull-request/thread-parts.ts';
import { cursorIf } from '../../widgets/cells.tsx';
import { type Bindings, bind } from '../../widgets/keys.tsx';
import type { Scrolled } from './body.tsx';
import { INBOX_KEYS } from './keys.ts';
import type { Visit } from './visit.ts';

export interface ThreadChoice {
  lines: Run[][];
  /** A thread that is left out has only its heading, and that need not be read. */
  leftOutLines: Run[][];
  chosen: ShownThread[];
  /** The lines in sight with a mark beside the current thread, which is always among them, and the keys for that. */
  inSight(body: Scrolled): { lines: Run[][]; keys: Bindings };
}

const NO_THREADS: ShownThread[] = [];

function formsOf(thread: ShownThread, columns: number): { whole: Run[][]; heading: Run[][] } {
  const linesOf = (parts: ThreadPart[], isChosen: boolean): Run[][] =>
    parts
      .flatMap((part) => linesOfPart(part, thread, { columns: columns - 1, isChosen }))
      .map((line) => [...glyphsOf([cursorIf(false)]), ...line]);
  const parts = partsOfThread(thread, true);
  return { whole: linesOf(parts, true), heading: linesOf(parts.slice(0, 1), false) };
}

/** Undefined for an item of any other kind. All are chosen at first. */
export function useThreads(
  visit: Visit,
  item: InboxItem | null | undefined,
  columns: number,
): ThreadChoice | undefined {
  const { threads = NO_THREADS, token = '' } = item ?? {};
  const forms = useMemo(() => threads.map((thread) => formsOf(thread, columns)), [threads, columns]);
  if (threads.length === 0) return undefined;
  const { wanted = 0, leftOut = [] } = visit.threadChoices.get(token) ?? {};
  const blocks = forms.map(({ whole, heading }, index) => (leftOut.includes(index) ? heading : whole));
  const lines: Run[][] = [];
  const starts = blocks.map((block, index) => lines.push(...(index > 0 ? [[]] : []), ...block) - block.length);
  const blockAt = (line: number): number => starts.findLastIndex((start) => start <= line);

  const inSight: ThreadChoice['inSight'] = (body) => {
    if (threads.length === 1) return { lines: body.lines, keys: [] };
    const current = clamp(wanted, blockAt(body.first + 1), blockAt(body.last));
    const goTo = (index: number, without = leftOut): void => {
      visit.threadChoices.set(token, { wanted: index, leftOut: without });
      body.showFrom(starts[index] ?? 0);
    };
    const keys = bind(INBOX_KEYS, {
      chooseThread: () => goTo(current, xor(leftOut, [current])),
      nextThread: (step) => goTo(clamp(current + step, 0, threads.length - 1)),
      chooseAll: () => goTo(0, leftOut.length > 0 ? [] : [...threads.keys()]),
    });
    const marked = (line: Run[]): Run[] =>
      blocks[current]?.includes(line) ? [...glyphsOf([cursorIf(true)]), ...line.slice(1)] : line;
    return { lines: body.lines.map(marked), keys };
  };
  const leftOutLines = leftOut.flatMap((index) => blocks[index] ?? []);
  return { lines, leftOutLines, chosen: threads.filter((_, index) => !leftOut.includes(index)), inSight };
}
