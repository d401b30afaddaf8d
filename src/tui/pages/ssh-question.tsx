import { type ReactElement, useEffect, useState } from 'react';
import type { HostQuestion } from '../../client/client.ts';
import { BOLD, DIM, prose, type Span } from '../../terminal/cells/spans.ts';
import { graphemes } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { Ui } from '../app/ui.ts';
import { Lines } from '../widgets/cells.tsx';
import { EMPTY_FIELD, editLine, type Field, textIn } from '../widgets/editor/field.ts';
import { Notice, PageFrame, usePage } from '../widgets/frames.tsx';
import { CANCEL, DONE, type KeyTable, on } from '../widgets/keys.tsx';
import { TextField } from '../widgets/text-field.tsx';

/** A question that no one waits for comes up only in such a pause in the typing. */
const QUIET_MS = 1500;
/** ssh asks again this soon after an answer, for a password after a host key or for a wrong one. */
const FOLLOW_UP_MS = 10_000;

/**
 * Puts ssh's questions to the user, one at a time, and never over a dialog that they are using. Called once, before the
 * UI attaches. The fleet itself keeps the hosts connected, and reports them in each overview.
 */
export function followHosts(ui: Ui): void {
  /** One for each host. */
  const waiting = new Set<HostQuestion>();
  let answered: { host: string; at: number } | undefined;
  let timer: NodeJS.Timeout | undefined;

  const typedAt = (question: HostQuestion): number => Math.max(question.typedAt(), ui.typedDirectlyAt());
  const isAwaited = (question: HostQuestion): boolean => {
    const { host, awaitedSince } = question;
    const isFollowUp = answered?.host === host && performance.now() - answered.at < FOLLOW_UP_MS;
    const since = answered && isFollowUp ? Math.max(answered.at, awaitedSince ?? 0) : awaitedSince;
    // Whoever has gone back to typing is no longer waiting.
    return since !== undefined && typedAt(question) <= since;
  };
  const open = (question: HostQuestion, isExpected: boolean): void => {
    const onAnswer = (): void => {
      answered = { host: question.host, at: performance.now() };
    };
    // Keys that are held for a pane on its way would take the password there.
    ui.emit('opening', Promise.resolve(false));
    const page = <SshQuestionPage ui={ui} question={question} isExpected={isExpected} onAnswer={onAnswer} />;
    // Only the first answer counts, so this declines only a question that has none.
    ui.open('page', page, { onClose: () => question.answer(undefined) });
    ui.update({ message: null });
  };
  /** Returns whether it has stopped waiting. */
  const show = (question: HostQuestion, isExpected: boolean): boolean => {
    const { dialog, afterPrefix, isFiltering } = ui.state;
    if (question.signal.aborted) return waiting.delete(question);
    if ((dialog && dialog.kind !== 'progress') || afterPrefix || isFiltering) return false;
    const untilQuietMs = typedAt(question) + QUIET_MS - performance.now();
    if (!isExpected && untilQuietMs > 0) {
      clearTimeout(timer);
      timer = setTimeout(showNext, untilQuietMs).unref();
      return false;
    }
    waiting.delete(question);
    open(question, isExpected);
    return true;
  };
  const showNext = (): void => {
    const [next] = waiting;
    if (next) show(next, false);
  };

  ui.on('change', showNext);
  ui.client.on('hostProgress', ({ text }) => ui.say(text));
  ui.client.on('hostQuestion', (question) => {
    waiting.add(question);
    if (!show(question, isAwaited(question)) && ui.state.dialog)
      ui.say(`${question.host} needs you to log in. It asks when this is closed.`);
  });
}

const LATER: Span = ['To log in later, press Enter in one of its panes, or start a session there.', DIM];

const KEYS = {
  logIn: { keys: ['Enter'], description: 'show the question', hint: 'log in' },
  dismiss: { keys: ['Esc'], description: 'not now', label: 'any other key', hint: 'not now' },
  answer: { keys: ['Enter'], description: 'answer it', hint: 'answer' },
  decline: { ...CANCEL, hint: 'not now' },
} satisfies KeyTable;

interface SshQuestionProps {
  ui: Ui;
  question: HostQuestion;
  /** If it is not, the page at first shows nothing that invites a password. */
  isExpected: boolean;
  onAnswer(): void;
}

/** One of ssh's questions. */
function SshQuestionPage({ ui, question, isExpected, onAnswer }: SshQuestionProps): ReactElement {
  const { host, text, isSecret, signal } = question;
  const { close, columns, rows } = usePage();
  const [isAsking, setAsking] = useState(isExpected);
  const [field, setField] = useState(EMPTY_FIELD);
  useEffect(() => {
    const withdraw = (): void => {
      // The password would go to a pane, so the page stays to take it.
      if (isAsking) ui.redraw();
      else close();
    };
    signal.addEventListener('abort', withdraw);
    return () => signal.removeEventListener('abort', withdraw);
  });

  if (signal.aborted) {
    return (
      <PageFrame label="ssh" title={host} keys={[on(DONE, close, 'close'), on(CANCEL, close, '')]}>
        <Notice paragraphs={['The question has gone. What you type here goes nowhere.']} />
      </PageFrame>
    );
  }

  if (!isAsking) {
    // The key was meant for a pane.
    const giveWay = (input: Input): void => {
      const { focus, inSidebar } = ui.state;
      close();
      if (focus !== null && !inSidebar) ui.typeInto(focus, input);
    };
    const keys = [on(KEYS.logIn, () => setAsking(true)), on(KEYS.dismiss, close)];
    return (
      <PageFrame label="ssh" title={host} keys={keys} onOther={giveWay}>
        <Notice paragraphs={[[`${host} needs you to log in.`, BOLD], '', LATER]} />
      </PageFrame>
    );
  }
  const answer = (): void => {
    question.answer(textIn(field));
    onAnswer();
    close();
  };
  const paragraphs = ['', ...text.split(/\r?\n/), ''].map((line): Span[] => [[line]]);
  const asked = prose(paragraphs, columns - 2).slice(1 - rows);
  const keys = [on(KEYS.answer, answer), on(KEYS.decline, close)];
  return (
    <PageFrame label="ssh" title={host} keys={keys} onOther={(input) => setField(editLine(field, input))}>
      <Lines marginX={1} lines={asked} />
      <TextField field={isSecret ? masked(field) : field} columns={columns} lead={[' > ', DIM]} hasCursor />
    </PageFrame>
  );
}

function masked({ before, after }: Field): Field {
  const dots = (text: string): string => '•'.repeat(graphemes(text).length);
  return { before: dots(before), after: dots(after) };
}
