import { EventEmitter } from 'node:events';
import type { OperationEvent } from '../../../protocol/hosts/methods.ts';
import type { Caller } from '../caller.ts';

/** More than a task may have unread. Beyond it the oldest events go, and the client sees the gap in their numbers. */
const MAX_BACKLOG_CHARS = 4_000_000;

/** A call that can outlive its connection, and be taken up by another. */
export class ResumableCall extends EventEmitter<{ lost: []; found: [] }> {
  private readonly backlog: string[] = [];
  private backlogChars = 0;
  private count = 0;

  constructor(
    private readonly token: string,
    public caller: Caller,
  ) {
    super();
    caller.signal.addEventListener('abort', this.onLost);
    this.tell({});
  }

  get events(): OperationEvent[] {
    return this.backlog.map((text) => JSON.parse(text));
  }

  /** The caller for the method itself. It never seems to leave, and its events are kept until they are fetched. */
  standInFor<C extends Caller>(caller: C): C {
    const emit: Caller['emit'] = (event, data) => this.tell({ event, data });
    const notify: Caller['notify'] = (notice) => emit('notice', notice);
    return { ...caller, signal: new AbortController().signal, emit, notify, resumable: this };
  }

  /** The connection before may be dead without our knowing it. */
  handTo(caller: Caller): void {
    this.release();
    this.caller = caller;
    caller.signal.addEventListener('abort', this.onLost);
    this.emit('found');
  }

  release(): void {
    this.caller.signal.removeEventListener('abort', this.onLost);
  }

  private readonly onLost = (): void => void this.emit('lost');

  private tell(what: Pick<OperationEvent, 'event' | 'data'>): void {
    const event = { once: this.token, number: this.count++, ...what };
    // As text, since a method goes on changing the objects that it reports.
    const text = JSON.stringify(event);
    this.backlog.push(text);
    this.backlogChars += text.length;
    while (this.backlogChars > MAX_BACKLOG_CHARS) this.backlogChars -= this.backlog.shift()?.length ?? 0;
    this.caller.emit('operation', event);
  }
}
