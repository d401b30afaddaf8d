import type { Duplex } from 'node:stream';
import type { Overview } from '../../protocol/api.ts';
import { writeMessage } from '../../protocol/connection/wire.ts';
import type { Alerts } from '../panes/alerts.ts';
import type { StatusMonitor } from './status-monitor.ts';

/** Changes that come closer together than this are sent as one. */
const BATCH_MS = 33;

/** Keeps one client's sidebar current. While its socket is full nothing is queued, and then it gets the present state. */
export class Subscriber {
  private unsubscribe?: () => void;
  private hasChanged = false;
  private timer?: NodeJS.Timeout;
  private sentAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly socket: Duplex,
    private readonly status: StatusMonitor,
    private readonly alerts: Alerts,
  ) {
    socket.on('drain', () => this.schedule());
  }

  attach(): Overview {
    this.alerts.off('alert', this.onAlert).on('alert', this.onAlert);
    this.unsubscribe ??= this.status.subscribe(() => {
      this.hasChanged = true;
      this.schedule();
    });
    return this.status.overview();
  }

  /** Also called before each answer, so that a client has seen what its call did by the time it is answered. */
  sendOverview(): void {
    if (!this.hasChanged) return;
    this.hasChanged = false;
    this.sentAt = performance.now();
    writeMessage(this.socket, { event: 'sessions', data: this.status.overview() });
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.unsubscribe?.();
    this.alerts.off('alert', this.onAlert).look(this, null);
  }

  private readonly onAlert = (text: string): void => {
    if (!this.socket.writableNeedDrain) writeMessage(this.socket, { event: 'alert', data: { text } });
  };

  private schedule(): void {
    const send = (): void => {
      this.timer = undefined;
      if (!this.socket.writableNeedDrain) this.sendOverview();
    };
    if (this.hasChanged) this.timer ??= setTimeout(send, Math.max(0, this.sentAt + BATCH_MS - performance.now()));
  }
}
