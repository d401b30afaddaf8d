import type { Duplex } from 'node:stream';
import { clamp } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import type { Events, Overview, Size } from '../../protocol/api.ts';
import { writeMessage } from '../../protocol/connection/wire.ts';
import type { Frame } from '../../protocol/screen.ts';
import { onNextFrame } from '../../sessions/frame-clock.ts';
import { FrameEncoder } from '../../terminal/emulator/frame-encoder.ts';
import type { FrozenHistory } from '../../terminal/emulator/frozen-history.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { StatusMonitor } from '../status/status-monitor.ts';
import type { ActiveClient, Screen } from './active-client.ts';
import type { Alerts } from './alerts.ts';

/** An echo can take a few reads. This many after each key go out at once; more would let a flood skip the batching. */
const READS_PER_ECHO = 3;
/** A program that rings without end is heard this often. */
const BELL_INTERVAL_MS = 250;
/** For one client, were every row unpacked. Beyond this its oldest snapshots go, though never its only one. */
const MAX_HISTORY_BYTES = 512 * 1024 * 1024;

interface ShownPane {
  session: Session;
  size: Size;
  encoder: FrameEncoder;
  onOutput: () => void;
  onDrawn: () => void;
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
  private readonly panes = new Map<string, ShownPane>();
  private unsubscribe?: () => void;
  private overviewChanged = false;
  private lastBell = Number.NEGATIVE_INFINITY;
  /** Only the last is kept, since it would replace any other on the clipboard. */
  private copied?: string;

  constructor(
    private readonly socket: Duplex,
    private readonly sessions: Sessions,
    private readonly status: StatusMonitor,
    private readonly alerts: Alerts,
    private readonly activeClient: ActiveClient,
  ) {
    socket.on('drain', () => this.schedule());
  }

  attach(): Overview {
    this.alerts.off('alert', this.onAlert).on('alert', this.onAlert);
    this.unsubscribe ??= this.status.subscribe(() => {
      this.overviewChanged = true;
      this.schedule();
    });
    return this.status.overview();
  }

  show(wanted: (Size & { id: string })[]): void {
    for (const [id, pane] of this.panes) if (!wanted.some((other) => other.id === id)) this.drop(id, pane);
    for (const { id, columns, rows } of wanted) {
      const session = this.sessions.find(id);
      if (!session) continue;
      const size = { columns, rows };
      const pane = this.panes.get(id);
      if (pane) pane.size = size;
      else this.add(id, session, size);
    }
    this.activeClient.join(this);
    this.activeClient.fit();
    this.sendBatch();
  }

  sizeOf(session: Session): Size | undefined {
    return this.panes.get(session.record.id)?.size;
  }

  /** The user has typed into this pane: its answer is urgent, and this client is the one in use. */
  expectEcho(session: Session): void {
    const pane = this.panes.get(session.record.id);
    if (!pane) return;
    this.activeClient.use(this);
    pane.echoReads = READS_PER_ECHO;
  }

  tellOvertaken(): void {
    this.emit('overtaken', null);
  }

  copy(text: string): void {
    this.copied = text;
    this.schedule();
  }

  ring({ record }: Session): void {
    if (this.socket.writableNeedDrain || performance.now() - this.lastBell < BELL_INTERVAL_MS) return;
    this.lastBell = performance.now();
    this.emit('bell', { session: record.id });
  }

  /** Also called before each answer, so that a client has seen what its call did by the time it is answered. */
  sendOverview(): void {
    if (!this.overviewChanged) return;
    this.overviewChanged = false;
    this.emit('sessions', this.status.overview());
  }

  dispose(): void {
    for (const [id, pane] of this.panes) this.drop(id, pane);
    this.activeClient.leave(this);
    this.unsubscribe?.();
    this.alerts.off('alert', this.onAlert).look(this, null);
  }

  private readonly onAlert = (text: string): void => {
    if (!this.socket.writableNeedDrain) this.emit('alert', { text });
  };

  private add(id: string, session: Session, size: Size): void {
    const onOutput = (): void => {
      pane.changed = true;
      if (pane.echoReads > 0 && !session.emulator.isMidUpdate) {
        pane.echoReads--;
        this.sendFrames([pane]);
      }
      if (pane.changed) this.schedule();
    };
    // In a flood of updates, hardly any read ends between two of them.
    const onDrawn = (): void => {
      if (pane.isHeld) this.sendFrames([pane]);
    };
    const encoder = new FrameEncoder(id);
    const pane: ShownPane = { session, size, encoder, onOutput, onDrawn, changed: true, echoReads: 0, isHeld: false };
    session.on('output', onOutput).on('drawn', onDrawn);
    this.panes.set(id, pane);
  }

  private drop(id: string, pane: ShownPane): void {
    pane.session.off('output', pane.onOutput).off('drawn', pane.onDrawn);
    this.panes.delete(id);
  }

  private schedule(): void {
    onNextFrame('send', this.sendBatch);
  }

  private readonly sendBatch = (): void => {
    if (this.socket.writableNeedDrain || !this.socket.writable) return;
    this.sendOverview();
    this.sendFrames(this.panes.values());
    if (this.copied !== undefined) this.emit('copy', { text: this.copied });
    this.copied = undefined;
  };

  private sendFrames(panes: Iterable<ShownPane>): void {
    if (this.socket.writableNeedDrain) return;
    const frames: Frame[] = [];
    for (const pane of panes) {
      if (!pane.changed || !this.sessions.isOpen(pane.session)) continue;
      const { emulator } = pane.session;
      pane.isHeld = emulator.isMidUpdate;
      if (pane.isHeld) {
        this.schedule();
        continue;
      }
      pane.changed = false;
      const frame = pane.encoder.next(emulator);
      if (frame) frames.push(frame);
    }
    if (frames.length > 0) this.emit('frames', frames);
  }

  private emit<E extends keyof Events>(event: E, data: Events[E]): void {
    writeMessage(this.socket, { event, data });
  }
}

/** The snapshots that one client is reading in copy mode, by session. */
export class OpenHistories extends LRUCache<string, FrozenHistory> {
  constructor(clientGone: AbortSignal, maxSize = MAX_HISTORY_BYTES) {
    super({ maxSize, sizeCalculation: ({ bytes }) => clamp(Math.ceil(bytes), 1, maxSize) });
    clientGone.addEventListener('abort', () => this.clear());
  }
}
