import type { Ui } from '../../app/ui.ts';
import type { Entry } from './entries.ts';

/** One stay in the inbox. It goes on through a review or a merge's question, after which the page is shown again. */
export class Visit {
  /** The tokens of the items whose answers are on their way. */
  readonly sending = new Set<string>();
  /** By an item's token: the thread that the user is on, and those that are not to be sent. */
  readonly threadChoices = new Map<string, { wanted: number; leftOut: number[] }>();
  /** The key of the entry that the user last went to, as opposed to one that came up by itself. */
  movedTo?: string;
  /** The entry that the user is on, and its place in the list for when it goes. */
  private place: { key?: string; index: number } = { index: 0 };
  private drawn: { key?: string; token?: string; isAnswered?: boolean } = {};
  private hasShownMissed = false;
  private isComingBack = false;

  constructor(
    private readonly ui: Ui,
    private readonly show: (visit: Visit) => void,
  ) {}

  begin(): void {
    const { ui } = this;
    this.show(this);
    ui.update({ isInInbox: true, message: null });
    ui.on('change', this.onChange).on('opening', this.onOpening);
  }

  /** The one that the user is on. If that has gone, it is `held` or else the one that took its place. */
  entryAmong(entries: Entry[], held?: Entry): Entry | undefined {
    const { key, index } = this.place;
    const entry = entries.find((each) => each.key === key) ?? held ?? entries[Math.min(index, entries.length - 1)];
    if (entry && entries.includes(entry)) this.place = { key: entry.key, index: entries.indexOf(entry) };
    this.hasShownMissed ||= !!entry && !entry.session;
    return entry;
  }

  /** Whether this has taken the place of another item without the user's doing. Ask it at each drawing. */
  isSudden(key: string | undefined, token: string | undefined, isReplying: boolean): boolean {
    const { drawn } = this;
    const isSame = key === drawn.key && token === drawn.token;
    const isAnswered = isReplying || this.sending.size > 0 || (isSame && drawn.isAnswered);
    this.drawn = { key, token, isAnswered };
    const hasMoved = key !== drawn.key && key === this.movedTo;
    return !isSame && drawn.token !== undefined && !drawn.isAnswered && !hasMoved;
  }

  moveTo(entry: Entry, entries: Entry[]): void {
    this.place = { key: entry.key, index: entries.indexOf(entry) };
    this.movedTo = entry.key;
  }

  /** Call it before the page closes for good. */
  end(): void {
    const { ui } = this;
    ui.off('change', this.onChange).off('opening', this.onOpening);
    ui.update({ isInInbox: false, missed: this.hasShownMissed ? null : ui.state.missed });
  }

  private readonly onChange = (): void => {
    const { dialog, isInInbox } = this.ui.state;
    if (!isInInbox) this.end();
    else if (!dialog && !this.isComingBack) this.comeBack();
  };

  /** A pane is on its way, such as an editor's. */
  private readonly onOpening = (): void => {
    if (!this.isComingBack) this.end();
  };

  /** A moment later, since one dialog may be closing only for another to open. Keys wait until then. */
  private comeBack(): void {
    const { ui } = this;
    this.isComingBack = true;
    const showAgain = (): void => {
      this.isComingBack = false;
      this.drawn = {};
      if (ui.state.isInInbox && !ui.state.dialog) this.show(this);
    };
    ui.attempt(() => ui.awaitDialog(Promise.resolve().then(showAgain)));
  }
}
