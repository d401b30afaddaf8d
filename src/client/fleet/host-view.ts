import { unwatchFile, watchFile } from 'node:fs';
import { reportOf } from '../../base/errors.ts';
import { Timers } from '../../base/timers.ts';
import type { Method, Overview } from '../../protocol/api.ts';
import { summariseQueue } from '../../protocol/describe/results.ts';
import type { QueueState } from '../../protocol/methods/landing.ts';
import { SIDE_EFFECTS } from '../../protocol/side-effects.ts';
import type { Client } from '../client.ts';
import { resultFrom } from '../places.ts';
import type { HostCall } from './host-call.ts';
import { type HostConnection, isFinal } from './host-connection.ts';
import { asOffline } from './last-known.ts';
import { onHost } from './on-host.ts';

export const FILE_POLL_MS = 1000;
const SAVE_MS = 2000;
/** So that a server which drops each connection at once is not called in a tight loop. */
const RECONNECT_MS = 200;
/** Beyond this, the oldest is left to `ls` and `history`. */
const MAX_CUT_OFF = 50;

type Rows = Pick<Overview, 'sessions' | 'pending'>;

/** One host as a UI sees it: its sessions, live or last known, and a link that comes back by itself. */
export class HostView {
  readonly ready: Promise<void>;
  private live?: Rows;
  private known: Rows['sessions'] = [];
  private isReconnecting = false;
  private readonly cutOff: HostCall<Method>[] = [];
  private readonly timers = new Timers();

  constructor(
    readonly connection: HostConnection,
    private readonly onChange: () => void,
    /** Tells a new connection what the others have been told. */
    private readonly replay: (client: Client) => void,
  ) {
    connection.greet = (client) => this.greet(client);
    connection.on('change', onChange);
    connection.on('lost', () => this.timers.after('reconnect', RECONNECT_MS, () => this.reconnect()));
    watchFile(connection.lastKnown.path, { interval: FILE_POLL_MS, persistent: false }, this.onSeenByAnother);
    this.ready = this.start();
  }

  get rows(): Rows {
    const { client, status } = this.connection;
    if (client) return this.live ?? { sessions: [], pending: [] };
    // Online without a connection, it has no server.
    return { sessions: status.state === 'online' ? [] : asOffline(this.live?.sessions ?? this.known), pending: [] };
  }

  show(rows: Rows): void {
    this.live = rows;
    this.timers.after('save', SAVE_MS, () => this.save());
    this.onChange();
  }

  /** The user is here and wants it, so it tries now, and may ask. */
  wake(): void {
    this.connection.connect().catch((error: unknown) => (isFinal(error) ? undefined : this.reconnect()));
  }

  /** Says what became of a call, once the host is back. */
  followUp(call: HostCall<Method>): void {
    if (this.cutOff.push(call) > MAX_CUT_OFF) this.cutOff.shift();
    if (this.connection.client) this.askAfterCutOff(this.connection.client);
  }

  dispose(): void {
    unwatchFile(this.connection.lastKnown.path, this.onSeenByAnother);
    this.timers.dispose();
    this.save();
  }

  private async start(): Promise<void> {
    const { client, lastKnown } = this.connection;
    // A failure here is a lost link, and that is seen to.
    if (client) return this.greet(client).catch(() => {});
    void this.reconnect();
    this.known = await lastKnown.read();
    this.onChange();
  }

  private async reconnect(): Promise<void> {
    if (this.isReconnecting) return;
    this.isReconnecting = true;
    // The connection's status says why it has given up.
    await this.connection.reconnect().catch(() => {});
    this.isReconnecting = false;
  }

  /** Another client has been there, so it may have been installed, or logged in to. */
  private readonly onSeenByAnother = (): void => {
    this.connection.connect({ isSilent: true, isBackground: true }).catch(() => {});
  };

  private async greet(client: Client): Promise<void> {
    const before = this.live;
    const overview = resultFrom(onHost(this.connection.name), 'attach', await client.call('attach', {}));
    // An event that came with the answer is newer than it.
    if (this.live === before) this.show(overview);
    this.replay(client);
    this.askAfterCutOff(client);
  }

  private askAfterCutOff(client: Client): void {
    const { name, fleet } = this.connection;
    for (const call of this.cutOff.splice(0)) {
      const back = `${name} is back, and the ${SIDE_EFFECTS[call.method]?.noun} that was cut off`;
      const say = (fate: string): boolean => fleet.emit('notice', { level: 'info', text: `${back} ${fate}` });
      const outcome = ({ result }: { result: unknown }): string =>
        call.method === 'mergeAll' ? `has ended: ${summariseQueue((result as QueueState).items)}` : 'is done.';
      call.recall(client).then(
        (recalled) => say(recalled ? outcome(recalled) : 'never arrived. Nothing was done.'),
        (error: unknown) => (client.isOpen ? say(`failed. ${reportOf(error).message}`) : this.followUp(call)),
      );
    }
  }

  private save(): void {
    const { live } = this;
    if (live) void this.connection.lastKnown.update(() => live.sessions);
  }
}
