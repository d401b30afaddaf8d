import type { Params } from '../../protocol/api.ts';
import { FOCUS_IN, FOCUS_OUT, type Input, isPlainKey, TYPING_GAP_MS } from '../../protocol/keys.ts';
import type { ViewEvents } from '../../protocol/view.ts';
import { bindableNames } from '../../terminal/input/key-names.ts';
import { mouseEventIn } from '../../terminal/input/mouse.ts';

/** The UI hears of the first direct key once its echo is likely to have been drawn. */
const FIRST_REPORT_MS = 10;
/** And of the next ones when they have stopped for this long. Till then it takes the typing to go on. */
const LULL_MS = TYPING_GAP_MS / 2;
const MAX_UNREPORTED = 1000;

/** For all routers, so that an answer to one that has been replaced means nothing to the next. */
let lastNumber = 0;

/**
 * Sends each key straight to a pane if the UI has allowed that, and otherwise to the UI. Any key that the UI gets may
 * change where the next belongs, so all follow it there until the UI has handled them.
 */
export class KeyRouter {
  private pane?: string;
  /** In lower case, since to send the UI a key too many does no harm. */
  private reserved = new Set<string>();
  private unreported: { pane: string; input: Input; at: number }[] = [];
  /** Of the last event that the UI was sent, until it has answered. */
  private unanswered?: number;
  private isWaiting = false;
  /** As the UI was last told. */
  private goesOn = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly toPane: (pane: string, input: Input) => void,
    private readonly toUi: (keys: ViewEvents['keys']) => void,
  ) {}

  take(inputs: Input[]): void {
    const { pane } = this;
    let taken = 0;
    for (const input of inputs) {
      if (pane === undefined || this.isWaiting || this.isForUi(input)) break;
      this.toPane(pane, input);
      this.unreported.push({ pane, input: 'key' in input ? input : { paste: '' }, at: performance.now() });
      taken++;
    }
    if (taken < inputs.length) this.ask(inputs.slice(taken));
    else this.timer ??= setTimeout(this.reportLazily, FIRST_REPORT_MS);
    if (this.unreported.length > MAX_UNREPORTED) this.report([]);
  }

  setRoute({ handled, route }: Params<'route'>): void {
    const isNew = route?.pane !== this.pane;
    this.pane = route?.pane;
    this.reserved = new Set(route?.reserved.map((name) => name.toLowerCase()));
    if (handled === this.unanswered) {
      this.unanswered = undefined;
      this.isWaiting = false;
    }
    // Had it known of those keys, the UI might have kept the rest of their run from the new pane.
    if (isNew && !this.isWaiting && (this.timer || this.unanswered !== undefined)) this.ask([]);
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.unreported.length > 0 || this.goesOn) this.report([]);
  }

  private isForUi(input: Input): boolean {
    if ('paste' in input || isPlainKey(input.key)) return false;
    const { key } = input;
    if (key === FOCUS_IN || key === FOCUS_OUT || mouseEventIn(key)) return true;
    return bindableNames(input).some((name) => this.reserved.has(name.toLowerCase()));
  }

  private ask(inputs: Input[]): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isWaiting = true;
    this.report(inputs);
  }

  private readonly reportLazily = (): void => {
    const untilLullMs = (this.unreported.at(-1)?.at ?? 0) + LULL_MS - performance.now();
    this.timer = untilLullMs > 0 ? setTimeout(this.reportLazily, Math.ceil(untilLullMs)) : undefined;
    if (!this.timer || !this.goesOn) this.report([]);
  };

  private report(inputs: Input[]): void {
    const now = performance.now();
    const direct = this.unreported.map(({ pane, input, at }) => ({ pane, input, agoMs: now - at }));
    this.unreported = [];
    this.unanswered = ++lastNumber;
    this.goesOn = this.timer !== undefined;
    this.toUi({ number: lastNumber, direct, goesOn: this.goesOn, inputs });
  }
}
