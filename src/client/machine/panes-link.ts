import { setTimeout as delay } from 'node:timers/promises';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { BUILD } from '../../base/install.ts';
import { newerInstall, serverOfOtherBuild } from '../../protocol/connection/builds.ts';
import type { Call } from '../../protocol/connection/wire.ts';
import type { PanesAddress } from '../../protocol/methods/panes.ts';
import { announce, type Client, type Reply, type StreamClient } from '../client.ts';
import { dialTerminalServer } from '../terminal-server.ts';
import { Link } from './link.ts';

/** The pause before each new attempt doubles, between these. */
const FIRST_PAUSE_MS = 5;
const MAX_PAUSE_MS = 1000;
/** Of each of these, a new connection is told the latest. */
const SETTINGS = ['terminal', 'view'];
/** These may have arrived, and must not do so twice. */
const KEYS = ['input', 'mouse'];

/** The way to the terminal server, whichever process that is now. It is first dialled when it is first needed. */
export class PanesLink extends Link {
  private address?: PanesAddress;
  private asking?: Promise<void>;

  private readonly settings = new Map<string, unknown>();
  private wasConnected = false;
  /** Set once the server is of a newer build. */
  private refusal?: Error;

  constructor(private readonly project: Client) {
    super();
  }

  override send(call: Omit<Call, 'id'>, reply?: Reply): void {
    if (this.refusal) return void reply?.reject(this.refusal);
    if (SETTINGS.includes(call.method)) this.settings.set(call.method, call.params);
    super.send(call, reply);
  }

  protected async reach(signal: AbortSignal): Promise<StreamClient> {
    if (!this.address) await this.askAddress();
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      const client = this.address && (await this.join(this.address, signal));
      if (client) return client;
      // The project server may be frozen, so the old address is tried again meanwhile.
      const pause = delay(pauseMs, undefined, { signal });
      await Promise.race([pause, this.askAddress().then(() => pause)]);
    }
  }

  protected setUp(client: StreamClient): void {
    if (this.wasConnected) {
      for (const [method, params] of this.settings) client.send({ method, params });
      // After the calls that have waited.
      queueMicrotask(() => this.emit('terminalServerChanged'));
    }
    this.wasConnected = true;
  }

  protected onEvent(name: string, data: unknown): void {
    if (name !== 'handingOver') return void announce(this, name, data);
    const { client } = this;
    // The server reads up to here, so that no key is left in a socket that it does not pass on.
    client?.stream.end();
    if (client) this.leave(client);
  }

  protected onLost(client: StreamClient): void {
    const failKeys = (): void => {
      const message = 'The terminal server went away before it confirmed that input.';
      const error = new SpinneyError('cut-off', message, 'Look at the pane before you type it again.');
      for (const each of unconfirmed) if (this.pending.has(each)) this.fail(each, error);
    };
    const unconfirmed = [...this.pending].filter(({ call, attempts }) => attempts > 0 && KEYS.includes(call.method));
    if (client.isOpen) client.on('close', failKeys);
    else failKeys();
    if (this.pending.size > 0 || this.settings.size > 0) this.reconnect();
  }

  protected override deliver(...[client, pending]: Parameters<Link['deliver']>): void {
    if (pending.attempts === 0 || !KEYS.includes(pending.call.method)) super.deliver(client, pending);
  }

  protected onUnreachable(error: Error): void {
    const waiting = [...this.pending];
    this.pending.clear();
    for (const { reply } of waiting) reply?.reject(error);
    if (!this.refusal && this.project.isOpen) announce(this, 'failure', reportOf(error));
  }

  private askAddress(): Promise<void> {
    this.asking ??= this.project
      .call('panesAddress', {})
      .then((address) => {
        this.address = address;
      })
      .finally(() => {
        this.asking = undefined;
      });
    return this.asking;
  }

  /** Undefined if the server is not there, or leaves meanwhile. */
  private async join({ socket, key }: PanesAddress, signal: AbortSignal): Promise<StreamClient | undefined> {
    const client = await dialTerminalServer(socket, signal);
    if (!client) return undefined;
    try {
      const { install } = await client.greet();
      if (install.build !== BUILD) throw this.otherBuild({ install });
      let isHandingOver = false;
      const notice = (name: string): void => {
        isHandingOver ||= name === 'handingOver';
      };
      await client.on('event', notice).ask('join', { key });
      if (!isHandingOver) return client.off('event', notice);
    } catch (error) {
      if (client.isOpen) {
        client.close();
        throw error;
      }
    }
    client.close();
    return undefined;
  }

  private otherBuild(server: Parameters<typeof newerInstall>[0]): Error {
    const error = serverOfOtherBuild(server);
    const newer = newerInstall(server);
    if (!newer) return error;
    this.refusal = error;
    this.emit('upgraded', newer);
    return error;
  }
}
