import { isRunning } from '../../os/processes/process.ts';
import type { Params } from '../../protocol/api.ts';
import type { OwnerEvents } from '../../protocol/terminal-server.ts';
import type { Terminals } from '../panes/terminals.ts';
import { type Caller, connectionOf } from '../rpc/caller.ts';
import type { RunNotes } from './headless-run.ts';
import type { Wiring } from './task-pipes.ts';

/** How long the input stays open for a client that has lost its link, and may come back with the rest. */
const INPUT_GRACE_MS = 60_000;
/** How long a task waits for its reader to find the server that has taken the last one's place. */
const RETURN_MS = 15_000;
/** As a place in the output: no one will read any more of it. */
const ALL = Number.MAX_SAFE_INTEGER;

/** Joins a task's input and output to the client that runs it. If that leaves, the task goes on without. */
export class TaskStreams {
  private isLost = false;
  private sentBytes = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly terminals: Terminals,
    private readonly task: string,
    private readonly caller: Caller,
    { hasInput = false }: Wiring,
  ) {
    terminals.on('taskOutput', this.onOutput).on('lost', this.onTerminalsLost);
    // If this fails, so does the task's start, which says why.
    terminals.call('followTask', { task, hasInput }).catch(() => {});
    caller.signal.addEventListener('abort', this.onLost);
    caller.resumable?.on('lost', this.onLost).on('found', this.onFound);
    if (connectionOf(caller).signal.aborted) this.awaitReturn();
  }

  onRead({ upTo, lost }: Params<'taskRead'>): void {
    this.terminals.tell('takeOutput', { task: this.task, upTo, lost });
  }

  /** Resolves when there is room for more. Without `base64`, it ends the input. */
  write({ base64, offset }: Params<'taskInput'>): Promise<{ isOpen: boolean; fedBytes: number }> {
    const writing = this.terminals.call('feedTask', { task: this.task, base64, offset });
    return writing.catch(() => ({ isOpen: false, fedBytes: 0 }));
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.terminals.off('taskOutput', this.onOutput).off('lost', this.onTerminalsLost);
    this.caller.signal.removeEventListener('abort', this.onLost);
    this.caller.resumable?.off('lost', this.onLost).off('found', this.onFound);
  }

  /** A client that is suspended comes back only when the user wakes it. */
  private awaitReturn(): void {
    const { pid } = this.caller;
    this.timer = setTimeout(() => (pid && isRunning(pid) ? this.awaitReturn() : this.onLost()), RETURN_MS);
  }

  private readonly onOutput = ({ task, ...chunk }: OwnerEvents['taskOutput']): void => {
    if (task !== this.task) return;
    this.caller.emit('taskOutput', chunk);
    this.sentBytes = chunk.offset + Buffer.byteLength(chunk.base64, 'base64');
    if (this.isLost) this.onRead({ upTo: this.sentBytes });
  };

  /** Under the next terminal server, a task that has yet to start would lack its input, and no one would get its output. */
  private readonly onTerminalsLost = (): void => {
    void this.terminals.notesOf<RunNotes>(this.task).set('hasLostStreams', true);
  };

  /** A client on this machine has gone for good. For one that comes by ssh, the call keeps the latest output. */
  private readonly onLost = (): void => {
    const mayReturn = this.caller.isRelayed && this.caller.resumable;
    this.isLost = true;
    this.onRead({ upTo: mayReturn ? this.sentBytes : ALL });
    if (mayReturn) this.timer = setTimeout(() => void this.cutInputShort(), INPUT_GRACE_MS).unref();
    else void this.write({});
  };

  private readonly onFound = (): void => {
    clearTimeout(this.timer);
    this.isLost = false;
  };

  private async cutInputShort(): Promise<void> {
    if (!(await this.write({ base64: '' })).isOpen) return;
    const { fedBytes } = await this.write({});
    const text = `The link was down for too long, so the task's input was ended after ${fedBytes} bytes.`;
    this.caller.notify({ level: 'warning', text });
  }
}
