import type { HostQuestion } from '../../client/client.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import type { Ui } from '../app/ui.ts';
import { SshQuestionPage } from './ssh-question.tsx';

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
    const onAnswer = (text: string): void => {
      question.answer(text);
      this.answered = { host: question.host, at: performance.now() };
    };
    const onStrayKey = (input: Input): void => {
      const { focus, inSidebar } = ui.state;
      if (focus !== null && !inSidebar) ui.typeInto(focus, input);
    };
    // Keys that are held for a pane on its way would take the password there.
    ui.emit('opening', Promise.resolve(false));
    // Only the first answer counts, so this declines only a question that has none.
    ui.open('page', <SshQuestionPage {...{ question, isExpected, onAnswer, onStrayKey }} />, {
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
