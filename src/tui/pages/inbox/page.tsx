import { compact, takeRight } from 'es-toolkit';
import { type ReactElement, useState } from 'react';
import { describeTime } from '../../../protocol/describe/time.ts';
import type { Run } from '../../../protocol/screen.ts';
import { DIM, prose, type Span, styled } from '../../../terminal/cells/spans.ts';
import type { Input } from '../../../terminal/input/decoder.ts';
import { isText } from '../../../terminal/input/key-names.ts';
import type { UiState } from '../../app/state.ts';
import type { Ui } from '../../app/ui.ts';
import { itemAfter, Lines } from '../../widgets/cells.tsx';
import { EDITOR_KEYS, type Field, textIn } from '../../widgets/editor/field.ts';
import { Notice, PageFrame, usePage } from '../../widgets/frames.tsx';
import { CANCEL, hintsOf, on, PAGE_KEYS, type Step, scrollKeys } from '../../widgets/keys.tsx';
import { ACCENTED } from '../../widgets/state-look.ts';
import { TextField } from '../../widgets/text-field.tsx';
import { useSteady } from '../../widgets/use-steady.ts';
import { useUnread } from '../../widgets/use-unread.ts';
import { entryKeys, type Reply, replyKeys } from './actions.ts';
import { divide, InboxBody, useScrolled } from './body.tsx';
import { describeWork, type Entry, entriesIn, happeningLines } from './entries.ts';
import { isFeedback, withCurrentLabel } from './feedback.ts';
import { INBOX_KEYS } from './keys.ts';
import { choiceLines } from './lines.ts';
import { keepReply } from './replies.ts';
import { useBodyLines, useItem } from './use-item.ts';
import { useThreads } from './use-threads.ts';
import { Visit } from './visit.ts';

const FIELD_ROWS = 3;
/** A line of text, and two that say how many more there are. */
const MIN_BODY_ROWS = 3;
const PLACEHOLDERS = {
  prompt: 'Its next prompt',
  answer: 'Your own answer',
  refusal: 'No. What should it do instead?',
};
const WHEN_EMPTY: Span = [
  'Requests for permission, questions, finished turns and failures come here, from all your projects.',
  DIM,
];
const OUTDATED: Span = ['It has moved on since you began, so this will not be sent.', styled('yellow')];

export function openInbox(ui: Ui): void {
  new Visit(ui, (visit) => ui.open('page', <InboxPage ui={ui} visit={visit} />)).begin();
}

function titleOf(waiting: number, working: number): string {
  return compact([
    waiting > 0 ? `${waiting} ${waiting === 1 ? 'needs' : 'need'} you` : 'Nothing needs you',
    working > 0 && `${working} working`,
  ]).join(' · ');
}

/** What stands in the place of an item. */
function linesWithoutItem(
  { missed }: UiState,
  { session }: Entry,
  error: string | undefined,
  columns: number,
): Run[][] {
  if (!session && missed)
    return [
      ...prose([[[`Since ${describeTime(missed.since)}`, DIM]], []], columns),
      ...happeningLines(missed.happenings, columns),
    ];
  const why = session?.offline ? 'It is offline. This is what it was last known to need.' : (error ?? '');
  return prose([[[session?.need.summary ?? '', DIM]], [], [[why, styled('red')]]], columns);
}

function InboxPage({ ui, visit }: { ui: Ui; visit: Visit }): ReactElement {
  const page = usePage();
  const [reply, setReply] = useState<Reply>();
  const entries = entriesIn(ui.state);
  const entry = visit.entryAmong(entries, reply?.entry);
  const { value: latest, error, reload } = useItem(ui, entry?.session);
  const item = reply?.item ?? latest;
  const subject = `${entry?.key} ${item?.token}`;
  const steady = useSteady(subject, visit.isSudden(entry?.key, item?.token, !!reply));

  const division = divide(page, entries.length);
  const { columns, rows } = division.item;
  const footLines = (offer = item): Run[][] => {
    if (!item || !offer || !entry?.session) return [];
    if (reply && (!entries.includes(entry) || (latest !== undefined && latest?.token !== item.token)))
      return prose([[OUTDATED]], columns);
    if (visit.sending.has(item.token)) return prose([[['Sending…', DIM]]], columns);
    const work = item.canDismiss && !isFeedback(item) ? describeWork(entry.session) : [];
    const choices = choiceLines(reply ? { ...item, choices: [] } : offer, !steady.doubt, columns, Math.floor(rows / 2));
    return [...(work.length > 0 ? prose([work], columns) : []), ...choices];
  };
  const free = rows - (reply ? FIELD_ROWS : 0);
  const footOf = (wanted: Run[][]): Run[][] =>
    takeRight(wanted.length > 0 || reply ? [[], ...wanted] : [], Math.max(0, free - MIN_BODY_ROWS));
  const bodyRows = Math.max(1, free - footOf(footLines()).length);
  const threads = useThreads(visit, item, columns);
  const itemLines = useBodyLines(ui, item, columns);
  const lines =
    entry && !item ? linesWithoutItem(ui.state, entry, error?.message, columns) : (threads?.lines ?? itemLines);
  const body = useScrolled(
    lines,
    bodyRows,
    subject,
    item?.parts[0]?.kind === 'output' || item?.kind === 'merge-failed' || item?.kind === 'checks-failed',
  );
  const inSight = threads?.inSight(body);
  const unread = useUnread(isFeedback(item) ? lines : [], [...body.lines, ...(threads?.leftOutLines ?? [])]);
  const chosen = threads?.leftOutLines.length ? threads.chosen : undefined;
  const feedback = isFeedback(item)
    ? { isUnread: unread.length > 0, chosen, readOn: () => body.showFrom(unread[0] ?? 0) }
    : undefined;
  const foot = footOf(footLines(item && feedback && withCurrentLabel(item, feedback)));

  const working = ui.state.sessions.filter(({ state, need }) => state === 'working' && !need);
  const title = titleOf(entries.filter(({ session }) => session).length, working.length);
  const leave = (): void => {
    visit.end();
    page.close();
  };
  const closeKey = on(PAGE_KEYS.close, leave);
  if (!entry)
    return (
      <PageFrame label="Inbox" title={title} keys={[closeKey]}>
        <Notice paragraphs={[WHEN_EMPTY]} />
      </PageFrame>
    );

  const shown = { ui, visit, entry, item, feedback, steady, setReply, reload, leave };
  const moveTo = (next: Entry): void => visit.moveTo(next, entries);
  const move = (step: Step): void => moveTo(itemAfter(entries, entry, step));
  const usualKeys = [
    ...entryKeys(shown, inSight?.keys),
    on(PAGE_KEYS.move, move, entries.length > 1 ? 'move' : ''),
    on(INBOX_KEYS.next, move),
    ...scrollKeys(bodyRows - (MIN_BODY_ROWS - 1), body.scrollBy),
    closeKey,
  ];
  // Words that were meant for a field must not be taken for a row of commands.
  const keys = reply ? replyKeys(shown, reply) : steady.doubt === 'typing' ? [on(CANCEL, leave)] : usualKeys;
  const onOther = (input: Input): void =>
    steady.raise('key' in input && isText(input.key) && /\p{L}/u.test(input.key) ? 'typing' : 'new');
  const hints = hintsOf(reply ? [keys[0], EDITOR_KEYS.newLine, EDITOR_KEYS.clear, keys[1]] : usualKeys);
  const type = (field: Field): void => {
    setReply(reply && { ...reply, field });
    keepReply(ui, entry.session?.id ?? '', textIn(field));
  };
  const placeholder = PLACEHOLDERS[item?.reply ?? 'prompt'];
  return (
    <PageFrame label="Inbox" title={title} keys={keys} hints={hints} keptHints={1} onOther={onOther}>
      <InboxBody
        division={division}
        entries={entries}
        entry={entry}
        working={working}
        onChoose={reply ? undefined : moveTo}
      >
        <Lines lines={[...(inSight?.lines ?? body.lines), ...foot]} />
        {reply && (
          <TextField
            field={reply.field}
            columns={columns}
            rows={FIELD_ROWS}
            lead={['› ', ACCENTED]}
            placeholder={placeholder}
            onChange={type}
          />
        )}
      </InboxBody>
    </PageFrame>
  );
}
