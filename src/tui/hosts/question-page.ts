import type { HostQuestion } from '../../client/client.ts';
import { EMPTY_FIELD, editLine, textIn } from '../dialogs/field.ts';
import type { Drawing, Page } from '../dialogs/page.ts';
import { PageFrame } from '../dialogs/page-frame.ts';
import type { Regions } from '../draw/regions.ts';
import { BOLD, columnsOf, DIM, glyphsOf, type Span, wrap } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import { fit, graphemes } from '../text.ts';
import type { Ui } from '../ui.ts';
import type { Hint } from '../views/key-hints.tsx';

const KNOCKING_HINTS: Hint[] = [
  ['Enter', 'log in'],
  ['any other key', 'not now'],
];
const ASKING_HINTS: Hint[] = [
  ['Enter', 'answer'],
  ['Esc', 'not now'],
];
const PROMPT = '> ';

/**
 * One of ssh's questions. If the user is not expecting it, it only knocks at first: it shows nothing that invites a
 * password, and a key that was meant for a pane goes there.
 */
export class QuestionPage implements Page {
  readonly kind = 'page';
  private field = EMPTY_FIELD;

  constructor(
    private readonly ui: Ui,
    private readonly question: HostQuestion,
    private isAsking: boolean,
    private readonly onAnswer: () => void,
  ) {}

  open(): void {
    const { ui, question } = this;
    const close = (): void => this.close();
    const declineIfClosed = (): void => {
      if (ui.state.dialog === this) return;
      ui.off('change', declineIfClosed);
      question.signal.removeEventListener('abort', close);
      this.field = EMPTY_FIELD;
      // Only the first answer counts.
      question.answer(undefined);
    };
    question.signal.addEventListener('abort', close);
    ui.on('change', declineIfClosed).update({ dialog: this, message: null });
  }

  input(input: Input): void {
    const name = nameIn(input);
    if (name === 'Esc' || (this.isAsking && name === 'Ctrl+c')) this.close();
    else if (name === 'Enter' && this.isAsking) this.submit();
    else if (name === 'Enter') this.isAsking = true;
    else if (this.isAsking) this.field = editLine(this.field, input);
    else this.giveWay(input);
    this.ui.update({});
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const { host, text } = this.question;
    const frame = new PageFrame(screen, regions);
    const { body } = frame;
    frame.chrome({ label: 'ssh', title: host, alert: '' }, this.isAsking ? ASKING_HINTS : KNOCKING_HINTS);
    if (!this.isAsking) {
      const later: Span = ['To log in later, press Enter in one of its panes, or start a session there.', DIM];
      frame.text(body, [[], [[`${host} needs you to log in.`, BOLD]], [], [later]]);
      return { layers: frame.layers, cursor: null };
    }
    const inside = { ...body, x: body.x + 1, columns: body.columns - 2 };
    const asked = text.split(/\r?\n/).flatMap((line) => wrap(glyphsOf([[line]]), inside.columns, true));
    const before = glyphsOf([[PROMPT, DIM], [fit(this.shown(this.field.before), inside.columns - 3, 'start')]]);
    const lines = [[], ...asked, [], [...before, ...glyphsOf([[this.shown(this.field.after)]])]].slice(-body.rows);
    frame.lines(inside, lines);
    return { layers: frame.layers, cursor: [inside.x + columnsOf(before), inside.y + lines.length - 1, 0] };
  }

  private shown(text: string): string {
    return this.question.isSecret ? '•'.repeat(graphemes(text).length) : text;
  }

  private submit(): void {
    this.question.answer(textIn(this.field));
    this.onAnswer();
    this.close();
  }

  private giveWay(input: Input): void {
    const { focus, inSidebar } = this.ui.state;
    this.close();
    if (focus !== null && !inSidebar) this.ui.typeInto(focus, input);
  }

  private close(): void {
    if (this.ui.state.dialog === this) this.ui.update({ dialog: null });
  }
}
