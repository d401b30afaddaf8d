import { noop } from 'es-toolkit';
import { type ReactElement, useEffect, useState } from 'react';
import { plural, shortId } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import { isPending } from '../../protocol/describe/ready.ts';
import {
  countQueue,
  describeMerge,
  describeQueueItem,
  isCollection,
  isFixable,
} from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { LandingEvents, QueueItem } from '../../protocol/methods/landing.ts';
import type { Run } from '../../protocol/screen.ts';
import type { Style } from '../../terminal/cells/sgr.ts';
import { BOLD, DIM, glyphsOf, prose, type Span, styled } from '../../terminal/cells/spans.ts';
import { fit, padded, widthOf } from '../../terminal/cells/text.ts';
import { askToFix } from '../app/actions/ask-to-fix.ts';
import { toggleWhenReady } from '../app/actions/when-ready.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { cursorIf, itemAfter, Lines, List, Rule } from '../widgets/cells.tsx';
import { PageFrame, usePage } from '../widgets/frames.tsx';
import { bind, type KeyTable, labelFor, on, PAGE_KEYS } from '../widgets/keys.tsx';
import { useTail } from '../widgets/use-tail.ts';
import { hasHadItsTurn, hintFor, thisRun } from './queue-status.ts';

const MAX_NAME_COLUMNS = 28;
const WORD_COLUMNS = 17;
const DASH: Span = ['─', DIM];

const LOOKS: Record<QueueItem['state'], [glyph: string, colour?: Style]> = {
  waiting: ['·'],
  running: ['●', styled('yellow')],
  merged: ['✓', styled('green')],
  failed: ['✗', styled('red')],
  cancelled: ['■'],
};

export const QUEUE_KEYS = {
  fix: { keys: ['F'], description: "ask the chosen session's agent to fix its failed merge", hint: 'ask its agent' },
  whenReady: {
    keys: ['W'],
    description: 'merge it when its agent has finished, or call that off',
    hint: 'merge when ready',
  },
  retry: { keys: ['m'], description: 'merge it again', hint: 'try again' },
  cancel: { keys: ['c'], description: 'cancel its merge', hint: 'cancel it' },
  cancelAll: { keys: ['C'], description: 'cancel every merge that has not finished', hint: 'cancel all' },
  goTo: { keys: ['Enter'], description: 'go to its pane', hint: 'go to it' },
} satisfies KeyTable;

export function isQueueOpen({ state }: Ui): boolean {
  return state.dialog?.view.type === QueuePage;
}

interface QueuePageProps {
  ui: Ui;
  onRetry(item: QueueItem): void;
  onReopen(): void;
}

/** The queue's sessions, and below them what became of one. */
export function QueuePage({ ui, onRetry, onReopen }: QueuePageProps): ReactElement {
  const { close, closeKey, columns, rows } = usePage();
  const { items = [], isRunning = false } = ui.state.queue ?? {};
  // Until the user has chosen an item, the page follows the run.
  const [chosen, choose] = useState<string>();
  const item = items.find(({ id }) => id === chosen) ?? mostUrgent(items);

  const subject = `${item?.id} ${item?.state}`;
  const tail = useTail(subject);
  const output = useOutput(ui.client, item?.id, subject, tail.isHeld);

  const listRows = Math.min(items.length, Math.max(1, Math.floor((rows - 2) / 2)));
  const verdict = item ? prose(verdictOn(item), columns - 2).slice(0, rows - listRows - 1) : [];
  const isAboutFiles =
    (!!item?.result && !item.result.flaky) || item?.error?.code.startsWith('conflict') || output.length === 0;
  const lines = isAboutFiles ? (item?.result?.files ?? item?.error?.details ?? []) : output;
  const shown = tail.over(lines, rows - listRows - 1 - verdict.length);

  const act = (action: (item: QueueItem) => unknown) => async (): Promise<void> => {
    choose(item?.id);
    try {
      if (item) await action(item);
    } catch (error) {
      ui.complain(error);
    }
  };
  const goTo = (): void => {
    close();
    ui.focus(item?.session);
  };
  const session = item && sessionWith(ui.state, item.session);
  const hasPane = item !== undefined && session !== undefined;
  // It works before the agent has taken its prompt, but is offered only then.
  const readyHint = isPending(session?.whenReady ?? null) ? 'call it off' : item?.asked && QUEUE_KEYS.whenReady.hint;
  const keys = [
    !!session &&
      !item?.result &&
      on(
        QUEUE_KEYS.whenReady,
        act(() => toggleWhenReady(ui, session)),
        readyHint || '',
      ),
    ...bind(QUEUE_KEYS, {
      fix: hasPane && isFixable(item) && act((each) => askToFix(ui, each, labelFor(QUEUE_KEYS.whenReady))),
      retry: hasPane && item.error !== null && act(onRetry),
      cancel: item && !hasHadItsTurn(item) && act(({ id }) => ui.client.call('cancelQueue', { items: [id] })),
      cancelAll: isRunning && act(() => ui.client.call('cancelQueue', {})),
      goTo: hasPane && goTo,
    }),
    on(PAGE_KEYS.move, (step) => choose(item && itemAfter(items, item, step).id), 'move'),
    ...shown.keys,
    closeKey,
  ];

  const current = item ? items.indexOf(item) : 0;
  const nameColumns = Math.min(MAX_NAME_COLUMNS, Math.max(...items.map((each) => widthOf(fullName(each)))));
  const place = items.length > listRows ? `· ${current + 1} of ${items.length} ` : '';
  const row = (each: QueueItem, isCurrent: boolean): Run[] => rowOf(each, isCurrent, nameColumns, columns);
  return (
    <PageFrame label="Merge queue" title={progressOf(ui)} keys={keys} keptHints={1} onReopen={onReopen}>
      <List height={listRows} items={items} current={current} row={row} />
      {item && <Rule left={[DASH, [` ${fullName(item)} `, BOLD], [place, DIM]]} />}
      <Lines marginX={1} lines={verdict} />
      <Lines marginX={1} lines={shown.draw} />
    </PageFrame>
  );
}

/** What an item's check or hook has printed. It is read afresh for each `subject`, and held still for one who is reading. */
function useOutput(client: Client, item: string | undefined, subject: string, isHeld: boolean): string[] {
  const [output, setOutput] = useState({ subject, lines: [] as string[] });
  useEffect(() => {
    let isWanted = true;
    // It fails when a new run has taken the item's place.
    if (item !== undefined)
      client.call('queueOutput', { item }).then(({ lines }) => isWanted && setOutput({ subject, lines }), noop);
    return () => {
      isWanted = false;
    };
  }, [client, item, subject]);
  useEffect(() => {
    const hear = (event: LandingEvents['queueOutput']): void => {
      if (item !== undefined && event.items.includes(item) && !isHeld) setOutput({ subject, lines: event.lines });
    };
    client.on('queueOutput', hear);
    return () => void client.off('queueOutput', hear);
  }, [client, item, subject, isHeld]);
  return output.subject === subject ? output.lines : [];
}

function mostUrgent(items: QueueItem[]): QueueItem | undefined {
  return (
    items.find(({ step }) => step) ??
    items.findLast(({ state }) => state === 'running') ??
    items.find(({ state }) => state === 'waiting') ??
    items.find(({ state, earlier }) => state === 'failed' && !earlier) ??
    items.at(-1)
  );
}

function progressOf(ui: Ui): string {
  const { queue } = ui.state;
  const items = thisRun(queue);
  if (items.length === 0) return `Empty. ${ui.keyHint('mark')} marks sessions, and ${ui.keyHint('merge')} merges them.`;
  return queue?.isRunning ? `${items.filter(hasHadItsTurn).length} of ${items.length} done` : countQueue(items);
}

function rowOf(item: QueueItem, isCurrent: boolean, nameColumns: number, columns: number): Run[] {
  const [glyph, colour] = LOOKS[item.state];
  return glyphsOf([
    cursorIf(isCurrent),
    [` ${glyph} `, colour],
    [padded(fullName(item), nameColumns), isCurrent ? BOLD : undefined],
    [`  ${padded(describeQueueItem(item), WORD_COLUMNS)}`, colour ?? DIM],
    [fit(noteOn(item), columns - nameColumns - WORD_COLUMNS - 7), DIM],
  ]);
}

function noteOn({ result, error, asked, earlier }: QueueItem): string {
  if (result?.commit)
    return `${shortId(result.commit)}, ${plural(result.files.length, 'file')}${result.kept ? ', kept' : ''}${result.flaky ? ', flaky check' : ''}`;
  if (result && isCollection(result)) return plural(result.files.length, 'file');
  const files = error?.code.startsWith('conflict') && error.details?.join(', ');
  return [asked && 'agent asked', earlier && 'earlier run', files].filter(Boolean).join(' · ');
}

/** With a blank line after it. */
function verdictOn(item: QueueItem): Span[][] {
  const { result, error, asked } = item;
  const paragraphs: Span[][] = result ? [[[describeMerge(result)]], []] : [];
  if (!error) return paragraphs;
  const hint = asked ? '' : hintFor(item, labelFor(QUEUE_KEYS.fix));
  paragraphs.push([[error.message, styled('red')]]);
  if (hint) paragraphs.push([[hint]]);
  return [...paragraphs, []];
}
