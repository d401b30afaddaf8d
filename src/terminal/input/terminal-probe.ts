import type { Appearance } from '../../protocol/methods/panes.ts';

/** A terminal that has been silent for this long is not expected to answer, though it still may. */
const PATIENCE_MS = 2000;
/** The longest that leaving waits for them. */
const PARTING_MS = 500;
const THEME_COLOURS = 16;
const MAIN_COLOURS = { 10: 'foreground', 11: 'background', 12: 'cursor' } as const;
const COLOUR_QUESTIONS = [...Object.keys(MAIN_COLOURS), ...Array.from({ length: THEME_COLOURS }, (_, at) => `4;${at}`)];
/** The colours, and the size of a cell. */
const QUESTIONS = `${COLOUR_QUESTIONS.map((colour) => `\x1b]${colour};?\x1b\\`).join('')}\x1b[16t`;
/** For the device attributes, which every terminal gives, and only after all that it had to send before. */
const LAST_QUESTION = '\x1b[c';

const COLOUR = /^\x1b\](?:(1[012])|4;(\d|1[0-5]));rgba?:((?:[\da-f]{1,4}\/){2}[\da-f]{1,4})(?:\/[\da-f]+)?[\x07\x1b]/i;
const CELL_SIZE = /^\x1b\[6;([1-9]\d{0,2});([1-9]\d{0,2})t$/;
const DEVICE_ATTRIBUTES = /^\x1b\[\?[\d;]*c$/;
const THEME_CHANGED = /^\x1b\[\?997;\d+n$/;

/** Finds out what the user's terminal looks like. The first screen does not wait for its answers. */
export class TerminalProbe {
  readonly appearance: Appearance = {};
  private dueUntil = 0;
  private onLastReply?: () => void;

  constructor(
    private readonly write: (questions: string) => void,
    private readonly onAnswered: () => void,
  ) {}

  get isReplyDue(): boolean {
    return performance.now() < this.dueUntil;
  }

  ask(questions = QUESTIONS): void {
    this.dueUntil = performance.now() + PATIENCE_MS;
    this.write(questions + LAST_QUESTION);
  }

  /** Answers that came after the terminal was given back would be typed into the user's shell. */
  async finish(): Promise<void> {
    if (!this.isReplyDue) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, PARTING_MS);
      this.onLastReply = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  hear(reply: string): void {
    if (THEME_CHANGED.test(reply)) this.ask();
    if (DEVICE_ATTRIBUTES.test(reply)) {
      this.dueUntil = 0;
      this.onLastReply?.();
    }
    const { appearance } = this;
    const [, main, index, channels] = COLOUR.exec(reply) ?? [];
    const [, height, width] = CELL_SIZE.exec(reply) ?? [];
    if (main) appearance[MAIN_COLOURS[Number(main) as keyof typeof MAIN_COLOURS]] = `rgb:${channels}`;
    if (index) appearance.palette = { ...appearance.palette, [index]: `rgb:${channels}` };
    if (width) appearance.cell = { width: Number(width), height: Number(height) };
    if (channels || width) this.onAnswered();
  }
}
