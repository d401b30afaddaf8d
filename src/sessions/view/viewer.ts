import type { Duplex } from 'node:stream';
import type { Params, Size } from '../../protocol/api.ts';
import { writeMessage } from '../../protocol/connection/wire.ts';
import type { Frame } from '../../protocol/screen.ts';
import type { ViewEvents } from '../../protocol/view.ts';
import { FrameEncoder } from '../../terminal/emulator/frame-encoder.ts';
import { onNextFrame } from '../frame-clock.ts';
import type { ActiveClient, Screen } from './active-client.ts';
import type { PaneSource, ViewedPane } from './pane-source.ts';

/** An echo can take a few reads. This many after each key go out at once; more would let a flood skip the batching. */
const READS_PER_ECHO = 3;
/** A program that rings without end is heard this often. */
const BELL_INTERVAL_MS = 250;

interface Shown {
  pane: ViewedPane;
  size: Size;
  encoder: FrameEncoder;
  stopListening: () => void;
  changed: boolean;
  echoReads: number;
  /** Its frame is due, and waits for the end of a synchronized update. */
  isHeld: boolean;
}

/**
 * Keeps one client's screen current. Nothing is ever queued for it: while its socket is full we only note what has
 * changed, and when that drains it gets the present state. So a slow client never slows an agent.
 */
export class Viewer implements Screen {
  focus: string | null = null;
  private readonly shown = new Map<string, Shown>();
  private lastBell = Number.NEGATIVE_INFINITY;
  /** Only the last is kept, since it would replace any other on the clipboard. */
  private copied?: string;

  constructor(
    private readonly socket: Duplex,
    private readonly panes: PaneSource,
    private readonly activeClient: ActiveClient,
  ) {
    socket.on('drain', () => this.schedule());
  }

  show({ panes: wanted, focus = null }: Params<'view'>): void {
    for (const id of this.shown.keys()) if (!wanted.some((other) => other.id === id)) this.drop(id);
    for (const { id, columns, rows } of wanted) {
      const size = { columns, rows };
      const shown = this.shown.get(id);
      if (shown) shown.size = size;
      else this.add(this.panes.open(id), size);
    }
    this.focus = focus;
    this.activeClient.join(this);
    this.activeClient.fit();
    this.sendBatch();
  }

  sizeOf({ id }: ViewedPane): Size | undefined {
    return this.shown.get(id)?.size;
  }

  /** The user has typed into this pane: its answer is urgent, and this client is the one in use. */
  expectEcho({ id }: ViewedPane): void {
    const shown = this.shown.get(id);
    if (!shown) return;
    this.activeClient.use(this);
    shown.echoReads = READS_PER_ECHO;
  }

  tellOvertaken(): void {
    this.emit('overtaken', null);
  }

  copy(text: string): void {
    this.copied = text;
    this.schedule();
  }

  ring({ id }: ViewedPane): void {
    if (this.socket.writableNeedDrain || performance.now() - this.lastBell < BELL_INTERVAL_MS) return;
    this.lastBell = performance.now();
    this.emit('bell', { session: id });
  }

  dispose(): void {
    for (const id of this.shown.keys()) this.drop(id);
    this.activeClient.leave(this);
  }

  private add(pane: ViewedPane, size: Size): void {
    const listeners = Object.entries({
      output: (): void => {
        shown.changed = true;
        if (shown.echoReads > 0 && !pane.emulator.isMidUpdate) {
          shown.echoReads--;
          this.sendFrames([shown]);
        }
        if (shown.changed) this.schedule();
      },
      // In a flood of updates, hardly any read ends between two of them.
      drawn: (): void => {
        if (shown.isHeld) this.sendFrames([shown]);
      },
      close: (): void => this.drop(pane.id),
    }) as ['output' | 'drawn' | 'close', () => void][];
    const stopListening = (): void => {
      for (const [event, listener] of listeners) pane.off(event, listener);
    };
    const encoder = new FrameEncoder(pane.id);
    const shown: Shown = { pane, size, encoder, stopListening, changed: true, echoReads: 0, isHeld: false };
    for (const [event, listener] of listeners) pane.on(event, listener);
    this.shown.set(pane.id, shown);
  }

  private drop(id: string): void {
    this.shown.get(id)?.stopListening();
    this.shown.delete(id);
  }

  private schedule(): void {
    onNextFrame('send', this.sendBatch);
  }

  private readonly sendBatch = (): void => {
    if (this.socket.writableNeedDrain || !this.socket.writable) return;
    this.sendFrames(this.shown.values());
    if (this.copied !== undefined) this.emit('copy', { text: this.copied });
    this.copied = undefined;
  };

  private sendFrames(due: Iterable<Shown>): void {
    if (this.socket.writableNeedDrain) return;
    const frames: Frame[] = [];
    for (const shown of due) {
      if (!shown.changed) continue;
      const { emulator } = shown.pane;
      shown.isHeld = emulator.isMidUpdate;
      if (shown.isHeld) {
        this.schedule();
        continue;
      }
      shown.changed = false;
      const frame = shown.encoder.next(emulator);
      if (frame) frames.push(frame);
    }
    if (frames.length > 0) this.emit('frames', frames);
  }

  private emit<E extends keyof ViewEvents>(event: E, data: ViewEvents[E]): void {
    writeMessage(this.socket, { event, data });
  }
}
