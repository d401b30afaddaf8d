import { reportOf } from '../../base/errors.ts';
import type { LandingEvents, QueueItem } from '../../protocol/landing.ts';
import { isFixable } from '../../protocol/outcomes.ts';
import { type Drawing, leavesPage, type Page } from '../dialogs/page.ts';
import type { Regions } from '../draw/regions.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import type { Ui } from '../ui.ts';
import type { Hint } from '../views/key-hints.tsx';
import { mergeAgain } from './merge-dialog.ts';
import { askToFix, hasHadItsTurn } from './queue.ts';
import { drawQueue, FIX_KEY } from './queue-drawing.ts';

const MOVES: Record<string, number> = { Down: 1, j: 1, Up: -1, k: -1 };
const SCROLLS: Record<string, number> = { PageUp: 1, 'Ctrl+u': 1, PageDown: -1, 'Ctrl+d': -1 };

interface PageKey {
  key: string;
  meaning: string;
  applies(item: QueueItem, ui: Ui): boolean;
  run(item: QueueItem, ui: Ui): unknown;
}

const hasPane = ({ session }: QueueItem, ui: Ui): boolean => ui.state.sessions.some(({ id }) => id === session);

const KEYS: PageKey[] = [
  {
    key: FIX_KEY,
    meaning: 'ask its agent',
    applies: (item, ui) => isFixable(item) && hasPane(item, ui),
    run: (item, ui) => askToFix(ui, item),
  },
  {
    key: 'm',
    meaning: 'try again',
    applies: (item, ui) => item.error !== null && hasPane(item, ui),
    run: (item, ui) => mergeAgain(ui, item),
  },
  {
    key: 'c',
    meaning: 'cancel it',
    applies: (item) => !hasHadItsTurn(item),
    run: ({ id }, ui) => ui.client.call('cancelQueue', { items: [id] }),
  },
  {
    key: 'C',
    meaning: 'cancel all',
    applies: (_, ui) => ui.state.queue?.isRunning === true,
    run: (_, ui) => ui.client.call('cancelQueue', {}),
  },
  {
    key: 'Enter',
    meaning: 'go to it',
    applies: hasPane,
    run({ session }, ui) {
      ui.update({ dialog: null });
      ui.focus(session ?? undefined);
    },
  },
];

export function openQueue(ui: Ui): void {
  ui.update({ dialog: new QueuePage(ui), message: null });
}

/** The queue's sessions, and below them what became of one. */
class QueuePage implements Page {
  readonly kind = 'page';
  readonly showsQueue = true;
  /** The item that the user has moved to. Until then, the page follows the run. */
  private chosen?: string;
  private output: { item: string; state?: string; lines: string[] } = { item: '', lines: [] };
  private linesFromEnd = 0;
  private outputRows = 1;

  constructor(private readonly ui: Ui) {
    const onOutput = ({ item, lines }: LandingEvents['queueOutput']): void => {
      // Whoever has scrolled back is reading.
      if (item !== this.output.item || this.linesFromEnd > 0) return;
      this.output.lines = lines;
      ui.update({});
    };
    const onChange = (): void => {
      if (ui.state.dialog === this) {
        this.fetchOutput();
        return;
      }
      ui.off('change', onChange);
      ui.client.off('queueOutput', onOutput);
    };
    ui.on('change', onChange);
    ui.client.on('queueOutput', onOutput);
  }

  private get items(): QueueItem[] {
    return this.ui.state.queue?.items ?? [];
  }

  private get selected(): QueueItem | undefined {
    const { items } = this;
    return (
      items.find(({ id }) => id === this.chosen) ??
      items.findLast(({ state }) => state === 'running') ??
      items.find(({ state }) => state === 'waiting') ??
      items.find(({ state, earlier }) => state === 'failed' && !earlier) ??
      items.at(-1)
    );
  }

  input(input: Input): void {
    const { ui, items, selected } = this;
    const name = nameIn(input);
    const pageKey = selected && KEYS.find(({ key, applies }) => key === name && applies(selected, ui));
    if (selected && pageKey) {
      this.chosen = selected.id;
      // An error dialog would wait for the page to close.
      Promise.resolve(pageKey.run(selected, ui)).catch((error: unknown) => {
        const { message, hint } = reportOf(error);
        ui.say(`${message} ${hint}`);
      });
    } else if (selected && MOVES[name]) {
      this.chosen = (items[items.indexOf(selected) + MOVES[name]] ?? selected).id;
    } else if (SCROLLS[name]) {
      this.linesFromEnd = Math.max(0, this.linesFromEnd + SCROLLS[name] * this.outputRows);
    }
    ui.update(leavesPage(name) ? { dialog: null } : {});
  }

  reopen(): void {
    openQueue(this.ui);
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const { ui, selected, linesFromEnd } = this;
    const offered = KEYS.filter(({ applies }) => selected && applies(selected, ui));
    const hints = offered.map(({ key, meaning }): Hint => [key, meaning]);
    const output = this.output.item === selected?.id ? this.output.lines : [];
    const whenEmpty = `Empty. ${ui.keyHint('mark')} marks sessions, and ${ui.keyHint('merge')} merges them.`;
    const drawn = drawQueue(
      { queue: ui.state.queue, selected, output, linesFromEnd, hints, whenEmpty },
      screen,
      regions,
    );
    this.outputRows = Math.max(1, drawn.outputRows - 1);
    this.linesFromEnd = drawn.linesFromEnd;
    return { layers: drawn.layers, cursor: null };
  }

  private fetchOutput(): void {
    const { selected, ui } = this;
    if (!selected || (this.output.item === selected.id && this.output.state === selected.state)) return;
    const output = { item: selected.id, state: selected.state, lines: [] as string[] };
    this.output = output;
    this.linesFromEnd = 0;
    ui.client.call('queueOutput', { item: selected.id }).then(
      ({ lines }) => {
        output.lines = lines;
        ui.update({});
      },
      // A new run has taken its place.
      () => {},
    );
  }
}
