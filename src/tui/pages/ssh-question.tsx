import { type ReactElement, useEffect, useState } from 'react';
import type { HostQuestion } from '../../client/client.ts';
import { BOLD, DIM, prose, type Span } from '../../terminal/cells/spans.ts';
import { graphemes } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { Ui } from '../app/ui.ts';
import { Lines } from '../widgets/cells.tsx';
import { EMPTY_FIELD, editLine, type Field, textIn } from '../widgets/editor/field.ts';
import { CANCEL, type KeyTable, on } from '../widgets/keys.tsx';
import { Notice, PageFrame, usePage } from '../widgets/page-frame.tsx';
import { TextField } from '../widgets/text-field.tsx';

/** A question that no one waits for comes up only in such a pause in the typing. */
const QUIET_MS = 1500;
/** ssh asks again this soon after an answer, for a password after a host key or for a wrong one. */
const FOLLOW_UP_MS = 10_000;

/** Called once, before the UI attaches. The fleet itself keeps the hosts connected, and reports them in each overview. */
export function followHosts(ui: Ui): void {
  const questions = new Questions(ui);
  ui.client.on('hostQuestion', (question) => questions.add(question));
  ui.client.on('hostProgress', ({ text }) => ui.say(text));
}

/** Puts ssh's questions to the user, one at a time, and never over a dialog that they are using. One waits for each host. */
class Questions {
  private readonly waiting: HostQuestion[] = [];
  private answered?: { host: string; at: number };
  private timer?: NodeJS.Timeout;

  constructor(private readonly ui: Ui) {}

  add(question: HostQuestion): void {
    this.waiting.push(question);
    if (this.waiting.length === 1) this.ui.on('change', this.showNext);
    if (!this.show(question, this.isExpected(question)) && this.ui.state.dialog)
      this.ui.say(`${question.host} needs you to log in. It asks when this is closed.`);
  }

  private isExpected({ host, awaitedSince, typedAt }: HostQuestion): boolean {
    const { answered } = this;
    const isFollowUp = answered?.host === host && performance.now() - answered.at < FOLLOW_UP_MS;
    const since = isFollowUp ? Math.max(answered.at, awaitedSince ?? 0) : awaitedSince;
    // Whoever has gone back to typing is no longer waiting.
    return since !== undefined && typedAt() <= since;
  }

  private readonly showNext = (): void => {
    const [next] = this.waiting;
    if (next) this.show(next, false);
  };

  private show(question: HostQuestion, isExpected: boolean): boolean {
    const { ui } = this;
    const { dialog, afterPrefix, isFiltering } = ui.state;
    if (question.signal.aborted) return this.take(question);
    if ((dialog && dialog.kind !== 'progress') || afterPrefix || isFiltering) return false;
    const untilQuietMs = question.typedAt() + QUIET_MS - performance.now();
    if (!isExpected && untilQuietMs > 0) {
      clearTimeout(this.timer);
      this.timer = setTimeout(this.showNext, untilQuietMs).unref();
      return false;
    }
    this.take(question);
    this.open(question, isExpected);
    return true;
  }

  private open(question: HostQuestion, isExpected: boolean): void {
    const { ui } = this;
    const onAnswer = (): void => {
      this.answered = { host: question.host, at: performance.now() };
    };
    // Keys that are held for a pane on its way would take the password there.
    ui.emit('opening', Promise.resolve(false));
    // Only the first answer counts, so this declines only a question that has none.
    ui.open('page', <SshQuestionPage ui={ui} question={question} isExpected={isExpected} onAnswer={onAnswer} />, {
      onClose: () => question.answer(undefined),
    });
    ui.update({ message: null });
  }

  private take(question: HostQuestion): true {
    this.waiting.splice(this.waiting.indexOf(question), 1);
    if (this.waiting.length === 0) this.ui.off('change', this.showNext);
    return true;
  }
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
    signal.addEventListener('abort', close);
    return () => signal.removeEventListener('abort', close);
  }, [signal, close]);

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
