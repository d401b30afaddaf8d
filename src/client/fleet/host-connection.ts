import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { newerInstall } from '../../protocol/connection/builds.ts';
import type { HostStatus, OperationEvent } from '../../protocol/methods/hosts.ts';
import type { Host } from '../../ssh/host-list.ts';
import { withinHostTimeout } from '../../ssh/timeouts.ts';
import type { Client, HostQuestion } from '../client.ts';
import { eventFrom } from '../places.ts';
import type { HostClient, ReachOptions } from '../relay.ts';
import { LastKnown } from './last-known.ts';
import { onHost } from './on-host.ts';

/** The pause before each new attempt doubles, between these. */
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 15_000;
/** Trying again unasked would put the same question again, or get the user locked out. */
const FINAL_CODES = [
  'login-refused',
  'host-key',
  'host-key-changed',
  'cancelled',
  'not-installed',
  'upgraded',
  'restart-failed',
];
const STOP_TIMEOUT_MS = 30_000;
/** A host that is meant for plain sessions alone may lack any of what a server needs. */
const SERVERLESS_CODES = ['not-installed', 'not-a-repository', 'no-commits', 'no-git', 'no-node', 'unsupported-host'];

export function warn(fleet: Client, text: string): void {
  fleet.emit('notice', { level: 'warning', text });
}

export function isFinal(error: unknown): boolean {
  return FINAL_CODES.includes(reportOf(error).code);
}

function movedOn(host: string): SpinneyError {
  const hint = 'Its sessions keep running. To see them, upgrade Spinney here and open the UI again.';
  return new SpinneyError('upgraded', `${host} has moved to a newer build of Spinney.`, hint);
}

/** It is shown after the host's name, in little room. */
export function whyOffline(host: string, error: unknown): string {
  const { code, message, details } = reportOf(error);
  if (code === 'cancelled') return 'It needs you to log in.';
  // Only the error for a newer build names the two.
  if (code === 'other-build' && details) return 'Its server is of a newer build. Upgrade Spinney here.';
  if (code === 'other-build')
    return `Its server is of another build. To move over, run "spinney server stop --host ${host}".`;
  return message.replace(`${host} cannot be reached: `, '');
}

export type Attempt = Omit<ReachOptions, 'env'>;

/** The way to a project's hosts. */
export interface SshAccess {
  project: Project;
  reach(host: Host, attempt: Attempt): Promise<HostClient>;
  logIn(host: Host, attempt: Attempt): Promise<void>;
}

interface ConnectOptions {
  /** Spinney is put there if it is missing. */
  install?: boolean;
  /** No server is started for it. */
  onlyIfRunning?: boolean;
  /** ssh gets no answer to its questions. */
  isSilent?: boolean;
  /** No one is waiting for it. */
  isBackground?: boolean;
}

interface ConnectionEvents {
  /** Of `status`. */
  change: [];
  /** The server's, translated. */
  event: [name: string, data: unknown];
  operation: [event: OperationEvent];
  lost: [];
}

/** The connection to one host's server, made when it is needed and made again when it is lost. */
export class HostConnection extends EventEmitter<ConnectionEvents> {
  readonly name: string;
  readonly lastKnown: LastKnown;
  status: HostStatus;
  /** Where the host's path lies in its checkout. */
  subfolder = '';
  /** When its server last sent a message, by `performance.now()`. */
  heardAt = 0;
  /** Runs on each new connection, before anyone else gets it. */
  greet?: (client: Client) => Promise<void>;
  private latest?: Client;
  private attempt?: { options: ConnectOptions; client: Promise<Client> };
  private wantedAt = 0;
  private readonly closer = new AbortController();

  constructor(
    readonly host: Host,
    private readonly access: SshAccess,
    readonly fleet: Client,
    private readonly typedAt: HostQuestion['typedAt'],
  ) {
    super();
    // Each call under way listens.
    this.setMaxListeners(0);
    this.name = host.name;
    this.lastKnown = new LastKnown(access.project.stateDir, host);
    this.status = { name: host.name, state: 'connecting', detail: null };
    this.on('lost', () => warn(fleet, `The link to ${host.name} was lost. Trying to reach it again…`));
  }

  /** While it is connected. */
  get client(): Client | undefined {
    return this.latest?.isOpen ? this.latest : undefined;
  }

  get closed(): AbortSignal {
    return this.closer.signal;
  }

  /** Some call with an idempotency key is under way. */
  get hasCalls(): boolean {
    return this.listenerCount('operation') > 0;
  }

  /** Makes one attempt, or joins the one under way. */
  async connect(options: ConnectOptions = {}): Promise<Client> {
    if (this.client) return this.client;
    this.closed.throwIfAborted();
    if (!options.isBackground) this.wantedAt = performance.now();
    if (!this.attempt) {
      const own = { ...options };
      const client = this.dial(own).finally(() => {
        this.attempt = undefined;
      });
      this.attempt = { options: own, client };
      return client;
    }
    const { options: other, client } = this.attempt;
    other.isBackground &&= options.isBackground;
    return client.catch((error: unknown) => {
      const askedTooLittle =
        reportOf(error).code === 'not-installed' ? options.install : other.isSilent && !options.isSilent;
      return askedTooLittle ? this.connect(options) : Promise.reject(error);
    });
  }

  /** Tries until it is connected, or is refused in a way that waiting cannot mend, or `until` fires. */
  async reconnect(until?: AbortSignal, maxPauseMs = MAX_PAUSE_MS): Promise<Client> {
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, maxPauseMs)) {
      try {
        until?.throwIfAborted();
        return await this.connect({ isBackground: true });
      } catch (error) {
        if (until?.aborted || isFinal(error)) throw error;
      }
      await this.pause(pauseMs);
    }
  }

  /** For a plain session, which needs ssh to be logged in and no server there. */
  async logIn(options: ConnectOptions = {}): Promise<void> {
    if (!options.isBackground) this.wantedAt = performance.now();
    await this.withAttempt(options, (attempt) => this.access.logIn(this.host, attempt));
  }

  /** For a server that has been told to stop. */
  async untilServerLeaves(): Promise<void> {
    const { client } = this;
    this.removeAllListeners('lost');
    if (!client || (await withinHostTimeout(STOP_TIMEOUT_MS, once(client, 'close')))) return;
    const message = `The server on ${this.name} is still finishing an operation, and will leave when that ends.`;
    throw new SpinneyError('server-busy', message, 'Leave it to finish.');
  }

  close(): void {
    this.closer.abort();
    this.client?.close();
  }

  /** It ends early if someone else connects. */
  private async pause(ms: number): Promise<void> {
    const woken = new AbortController();
    const wake = (): unknown => (this.client || this.closed.aborted) && woken.abort();
    this.on('change', wake).closed.addEventListener('abort', wake);
    wake();
    await delay(ms, undefined, { signal: woken.signal }).catch(() => {});
    this.off('change', wake).closed.removeEventListener('abort', wake);
    this.closed.throwIfAborted();
  }

  private async dial(options: ConnectOptions): Promise<Client> {
    if (!options.isBackground) this.report('connecting', null);
    // Where it has had sessions, they may run on though its cache has been cleared.
    const onlyIfInstalled = !options.install && (await this.lastKnown.read()).length === 0;
    try {
      const client = await this.withAttempt(options, (attempt) =>
        this.access.reach(this.host, { ...attempt, onlyIfInstalled, onlyIfRunning: options.onlyIfRunning }),
      );
      await this.useClient(client).catch((error: unknown) => {
        client.close();
        throw error;
      });
      this.latest = client;
      // Had it closed just after the greeting, no one would have been told.
      if (client.isOpen) this.report('online', null);
      else this.onLost();
      return client;
    } catch (error) {
      const { code, message, hint } = reportOf(error);
      if (onlyIfInstalled && SERVERLESS_CODES.includes(code)) {
        this.report('online', null);
        throw new SpinneyError('not-installed', message, hint);
      }
      this.report('offline', whyOffline(this.name, error));
      throw error;
    }
  }

  /** Takes ssh's questions and progress to the user for as long as `run` lasts. */
  private withAttempt<T>(options: ConnectOptions, run: (attempt: Attempt) => Promise<T>): Promise<T> {
    const { name: host, fleet, typedAt } = this;
    const over = new AbortController();
    const ask: Attempt['ask'] = (question) =>
      new Promise((answer) => {
        const awaitedSince = options.isBackground ? undefined : this.wantedAt;
        const asked = { ...question, host, awaitedSince, typedAt, signal: over.signal, answer };
        if (!fleet.emit('hostQuestion', asked)) answer(undefined);
      });
    const progress = (text: string): void => {
      if (this.attempt) this.report('connecting', text);
      if (!options.isBackground) fleet.emit('hostProgress', { host, text });
    };
    const onNotice: Attempt['onNotice'] = (notice) =>
      this.emit('event', 'notice', eventFrom(onHost(host), 'notice', notice));
    return run({ ask: options.isSilent ? undefined : ask, progress, onNotice, signal: this.closed }).finally(() =>
      over.abort(),
    );
  }

  private async useClient(client: HostClient): Promise<void> {
    this.closed.throwIfAborted();
    if (this.greet && newerInstall(client.farEnd)) throw movedOn(this.name);
    this.subfolder = client.farEnd.subfolder;
    // Each call under way listens.
    client.setMaxListeners(0);
    client.on('event', (name, data) => {
      if (name === 'operation') this.emit('operation', data as OperationEvent);
      else if (name === 'movedOn') this.onMovedOn(client);
      else if (name !== 'stalled') this.emit('event', name, eventFrom(onHost(this.name), name, data));
    });
    client.on('caughtUp', () => {
      this.heardAt = performance.now();
      this.fleet.emit('caughtUp');
    });
    client.once('close', () => this.latest === client && this.onLost());
    await this.greet?.(client);
  }

  /** A UI can no longer show the host. Tasks that are under way still get their answers. */
  private onMovedOn(client: Client): void {
    if (!this.greet) return;
    const { message, hint } = movedOn(this.name);
    this.latest = undefined;
    if (this.hasCalls) this.closed.addEventListener('abort', () => client.close());
    else client.close();
    this.report('offline', message);
    warn(this.fleet, `${message} ${hint}`);
  }

  private onLost(): void {
    this.latest = undefined;
    if (this.closed.aborted) return;
    this.report('offline', 'The link was lost.');
    this.emit('lost');
  }

  private report(state: HostStatus['state'], detail: string | null): void {
    this.status = { name: this.name, state, detail };
    this.emit('change');
  }
}
