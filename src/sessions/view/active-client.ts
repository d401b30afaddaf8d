import type { Size } from '../../protocol/api.ts';
import type { Appearance } from '../../protocol/methods/panes.ts';
import { KeptAppearance } from './appearance.ts';
import type { PaneSource, ViewedPane } from './pane-source.ts';

/** A client that shows panes. */
export interface Screen {
  /** The id of the pane that its user is looking at. */
  readonly focus: string | null;
  /** Undefined unless it shows that pane. */
  sizeOf(pane: ViewedPane): Size | undefined;
  /** Shows a pane that has just been made, if it was waiting for that one. */
  follow(pane: ViewedPane): void;
  /** Another client is now the active one. */
  tellOvertaken(): void;
  copy(text: string): void;
  ring(pane: ViewedPane): void;
}

/**
 * The clients that show panes. Where only one of them can count, as for a pane's size, its colours and the clipboard,
 * it is the one that was used last.
 */
export class ActiveClient {
  /** The one used last comes last. */
  private viewers: Screen[] = [];
  private readonly appearance: KeptAppearance;

  constructor(private readonly panes: PaneSource) {
    this.appearance = new KeptAppearance(panes.stateDir);
    panes.on('open', (pane) => {
      this.follow(pane);
      for (const viewer of this.viewers) viewer.follow(pane);
      this.fitPane(pane);
    });
    for (const pane of panes.all) this.follow(pane);
  }

  /** A client that has just come counts as used. */
  join(viewer: Screen): void {
    if (!this.viewers.includes(viewer)) this.use(viewer);
  }

  use(viewer: Screen): void {
    const last = this.viewers.at(-1);
    if (last === viewer) return;
    this.viewers = [...this.viewers.filter((each) => each !== viewer), viewer];
    last?.tellOvertaken();
    this.fit();
  }

  leave(viewer: Screen): void {
    if (!this.viewers.includes(viewer)) return;
    this.viewers = this.viewers.filter((each) => each !== viewer);
    this.fit();
  }

  shows(pane: ViewedPane): boolean {
    return this.viewers.some((viewer) => viewer.sizeOf(pane));
  }

  /** Gives each pane that is shown its size, and tells each whether it has the focus. */
  fit(): void {
    for (const pane of this.panes.all) this.fitPane(pane);
  }

  describe(told: Appearance): void {
    if (this.appearance.merge(told)) for (const pane of this.panes.all) pane.setAppearance(this.appearance.current);
  }

  private fitPane(pane: ViewedPane): void {
    const size = this.viewers.map((viewer) => viewer.sizeOf(pane)).findLast(Boolean);
    if (size) pane.resize(size);
    pane.setFocus(this.viewers.some(({ focus }) => focus === pane.id));
  }

  private follow(pane: ViewedPane): void {
    pane.setAppearance(this.appearance.current);
    pane.on('copy', (text) => this.viewers.at(-1)?.copy(text));
    pane.on('bell', () => {
      for (const viewer of this.viewers) viewer.ring(pane);
    });
  }
}
