import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { difference, pickBy } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Method, Params, Results } from '../../protocol/api.ts';
import { bare, hostOf } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { OF_PULL_REQUESTS, TASKS } from '../../protocol/side-effects.ts';
import { type Host, readHosts, requireHost } from '../../ssh/host-list.ts';
import type { Client } from '../client.ts';
import { marked, namingParam, paramsFor } from '../places.ts';
import { FOLLOW_UPS, HostCall } from './host-call.ts';
import { HostConnection, type SshAccess, warn } from './host-connection.ts';
import { onHost } from './on-host.ts';
import {
  createPlain,
  findPlain,
  leaveShell,
  type PlainMatch,
  requireFreeOfIsolated,
  requireFreeOfPlain,
} from './plain-sessions.ts';

/** Only these put Spinney on a host. To look at one never does, since it may be meant for plain sessions alone. */
const INSTALLING: Method[] = [...TASKS, 'new', 'adopt', 'trust', 'init', 'doctor'];
/** These start no server, and the relay leaves its build to them. */
const ABOUT_SERVERS: Method[] = ['server', 'restart'];
/** These do less for an agent, and a host's server must be told that it is one. */
const LESS_FOR_AGENTS: Method[] = ['send', 'inboxItem', 'discard', 'merge', 'mergeAll', 'mergeWhenReady'];
/** For these it matters even outside a pane whether the caller is an agent. */
const ALWAYS_CHECKED: Method[] = [...LESS_FOR_AGENTS, 'answer', 'dismiss', ...OF_PULL_REQUESTS];

/** What a host without Spinney would say. */
const EMPTY_RESULTS: { [M in Method]?: Results[M] } = {
  list: { sessions: [] },
  agents: { agents: [] },
  startPoints: { refs: [] },
  freeBranches: { branches: [] },
  history: { entries: [] },
  conflicts: { conflicts: [], order: [], unchecked: [] },
  queue: { isRunning: false, items: [] },
  cancelQueue: { isRunning: false, items: [] },
  sweep: { items: [] },
  stopTasks: { stopped: 0 },
};

interface HostsEvents {
  added: [connection: HostConnection];
  removed: [connection: HostConnection];
  /** The call has been given up, though it may be under way there. */
  cutOff: [connection: HostConnection, call: HostCall<Method>];
  answered: [connection: HostConnection, method: Method, result: Results[Method]];
}

/** A project's hosts, and how one call is made on one of them. */
export class Hosts extends EventEmitter<HostsEvents> {
  /** In the order of their file. */
  connections: HostConnection[] = [];
  /** See `HostQuestion`. */
  typedAt = Number.NEGATIVE_INFINITY;
  private reading?: Promise<void>;
  private isClosed = false;
  /** By host: settles when the task that was last ordered there has been sent, or refused. */
  private readonly orders = new Map<string, Promise<void>>();

  constructor(
    readonly access: SshAccess,
    readonly local: Client,
    readonly fleet: Client,
    private readonly isInPane: boolean,
  ) {
    super();
  }

  find(name: string): HostConnection | undefined {
    return this.connections.find((connection) => connection.name === name);
  }

  async all(): Promise<HostConnection[]> {
    await (this.reading ?? this.reread());
    return this.connections;
  }

  async map<T>(ask: (connection: HostConnection) => Promise<T>): Promise<T[]> {
    return Promise.all((await this.all()).map(ask));
  }

  reread(): Promise<void> {
    this.reading = readHosts(this.access.project).then((hosts) => {
      // A link that no one closes would keep the process alive.
      if (this.isClosed) return;
      const before = this.connections;
      const kept = (host: Host) => before.find((connection) => isDeepStrictEqual(connection.host, host));
      this.connections = hosts.map(
        (host) => kept(host) ?? new HostConnection(host, this.access, this.fleet, () => this.typedAt),
      );
      for (const connection of difference(before, this.connections)) {
        connection.close();
        this.emit('removed', connection);
      }
      for (const connection of difference(this.connections, before)) this.emit('added', connection);
    });
    return this.reading;
  }

  async require(name: string): Promise<HostConnection> {
    const hosts = (await this.all()).map(({ host }) => host);
    return this.find(requireHost(hosts, name).name) as HostConnection;
  }

  /** "box:shell" may be a plain session, which is this machine's to run. */
  async findPlain(host: string, session: string): Promise<PlainMatch | undefined> {
    // Plain sessions outlive a damaged list of hosts.
    await this.all().catch(() => {});
    return findPlain(this.local, host, bare(session), this.find(host));
  }

  async call<M extends Method>(host: string, method: M, params: Params<M>): Promise<Results[M]> {
    // A task's input and signals must not overtake it.
    if (FOLLOW_UPS.includes(method)) await this.orders.get(host);
    let onSent = (): void => {};
    const sent = new Promise<void>((resolve) => {
      onSent = resolve;
    });
    if (TASKS.includes(method)) this.orders.set(host, sent);
    return this.place(host, method, params, onSent).finally(onSent);
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.connections) connection.close();
  }

  private async place<M extends Method>(
    host: string,
    method: M,
    params: Params<M>,
    onSent: () => void,
  ): Promise<Results[M]> {
    const { key = '', value = '' } = namingParam(params) ?? {};
    const named = hostOf(value);
    if (named && named !== host) {
      const hint = 'Leave out --host, since the name says where it is.';
      throw new SpinneyError('usage', `${value} is not on ${host}.`, hint);
    }
    const plain = key === 'session' || key === 'in' ? await this.findPlain(host, value) : undefined;
    // In a project without hosts, it is just a name with a colon in it.
    if (named && !plain && (await this.all()).length === 0) return this.local.call(method, params);
    if (method === 'new' && key !== 'in') return this.create(host, params as Params<'new'>) as Promise<Results[M]>;
    if (plain?.isCurrent) return this.callPlain(host, method, { ...params, [key]: plain.id });
    try {
      const connection = await this.require(host);
      const result = await this.callServer(connection, method, params, onSent);
      // A host's server does not know how it is reached.
      return method === 'path'
        ? (Object.assign(result as Results['path'], { destination: connection.host.destination }) as Results[M])
        : result;
    } catch (error) {
      if (!plain || reportOf(error).code !== 'unknown-session') throw error;
      return this.callPlain(host, method, { ...params, [key]: plain.id });
    }
  }

  private async create(host: string, { host: _, ...params }: Params<'new'>): Promise<SessionInfo> {
    const connection = await this.require(host);
    if (params.plain) {
      await this.checkPermissions(host, 'new', params);
      return createPlain(this.local, connection, params);
    }
    const plain = params.reopen && params.name ? await this.findPlain(host, params.name) : undefined;
    if (plain?.isCurrent) return this.local.call('new', paramsFor(onHost(host), params));
    return this.callServer(connection, 'new', params).catch(async (error: unknown) => {
      throw await leaveShell(this.local, connection, params, error);
    });
  }

  private async callPlain<M extends Method>(host: string, method: M, params: Params<M>): Promise<Results[M]> {
    await requireFreeOfIsolated(this.find(host), params);
    return marked(await this.local.call(method, paramsFor(onHost(host), params)), onHost(host));
  }

  private async callServer<M extends Method>(
    connection: HostConnection,
    method: M,
    params: Params<M>,
    onSent?: () => void,
  ): Promise<Results[M]> {
    const isAgent = await this.checkPermissions(connection.name, method, params);
    await requireFreeOfPlain(this.local, connection.name, params);
    const call = new HostCall(
      connection,
      method,
      isAgent && LESS_FOR_AGENTS.includes(method) ? { ...params, isFromAgent: true } : params,
    );
    if (FOLLOW_UPS.includes(method) && connection.hasCalls) return call.run();
    let client: Client;
    try {
      client = await connection.connect({
        install: INSTALLING.includes(method),
        onlyIfRunning: ABOUT_SERVERS.includes(method),
      });
    } catch (error) {
      const { code, message } = reportOf(error);
      if (code === 'not-installed')
        return EMPTY_RESULTS[method] ?? Promise.reject(nothingThere(connection.name, method));
      if (code !== 'unreachable' || method !== 'wait') throw error;
      warn(this.fleet, `${message} Trying to reach it again…`);
      return call.run();
    }
    try {
      const answer = call.run(client);
      onSent?.();
      const result = await answer;
      if ('stop' in params && params.stop) await connection.untilServerLeaves();
      this.emit('answered', connection, method, result);
      return result;
    } catch (error) {
      if (reportOf(error).code === 'link-lost') this.emit('cutOff', connection, call as HostCall<Method>);
      throw error;
    }
  }

  /** Returns whether the caller is an agent, which only this machine's server knows. */
  private async checkPermissions(host: string, method: Method, params: Record<string, unknown>): Promise<boolean> {
    if (!this.isInPane && !ALWAYS_CHECKED.includes(method)) return false;
    const flags = pickBy(params, (value) => value === true);
    return !!(await this.local.call('mayCallHost', { host, method, params: flags }))?.isAgent;
  }
}

function nothingThere(host: string, method: Method): SpinneyError {
  const code = ABOUT_SERVERS.includes(method) ? 'not-installed' : 'unknown-session';
  return new SpinneyError(code, `${host} has no isolated sessions yet.`, `Start one with: spinney new --host ${host}`);
}
