import type { EventEmitter } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import type { Method, Params, Results } from '../../protocol/api.ts';
import { hostOf } from '../../protocol/host-names.ts';
import type { Client } from '../client.ts';
import { CombinedView } from './combined-view.ts';
import {
  cancelAcross,
  cancelEverywhere,
  listAcross,
  listHost,
  mergeAcross,
  requireLastUndoableHere,
  waitAcross,
} from './fan-out.ts';
import type { HostConnection, SshAccess } from './host-connection.ts';
import { Hosts } from './hosts.ts';
import { hostNamedBy, isBareUndo, namesIn, paramsFor } from './translate.ts';

/** These mean something only to the connection that is there now, so none is made or waited for. */
const ONLY_IF_ONLINE: Method[] = ['openHistory', 'readHistory', 'closeHistory'];

/** Takes each of a fleet's calls to the servers that it concerns, and brings their events back. */
export class Router {
  private readonly hosts: Hosts;
  private combined?: CombinedView;
  private typedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly fleet: Client,
    private readonly local: Client,
    access: SshAccess,
    isInPane: boolean,
    private readonly offered?: Params<'offerTerminal'>,
  ) {
    this.hosts = new Hosts(access, local, fleet, isInPane);
    this.hosts.on('added', (connection) => this.listenTo(connection));
    this.hosts.on('answered', ({ lastKnown }, method, result) => {
      if (!this.combined) lastKnown.note(method, result);
    });
  }

  async hostNames(wanted?: string): Promise<string[]> {
    if (wanted !== undefined) await this.hosts.require(wanted);
    return (await this.hosts.all()).map(({ name }) => name);
  }

  call<M extends Method>(method: M, params: Params<M>, host?: string | null): Promise<Results[M]> {
    const answer = host === undefined ? this.fanOut(method, params) : undefined;
    if (answer) return answer as Promise<Results[M]>;
    if (method === 'list' && host) return listHost(this.local, this.hosts, host) as Promise<Results[M]>;
    const meant = host ?? hostNamedBy(params);
    if (meant === null) return this.local.call(method, params);
    return ONLY_IF_ONLINE.includes(method)
      ? this.callIfOnline(meant, method, params)
      : this.hosts.call(meant, method, params);
  }

  tell<M extends Method>(method: M, params: Params<M>, host: string | null): void {
    if (method === 'input') this.typedAt = performance.now();
    if (host === null) {
      this.local.tell(method, this.combined?.share(method, params) ?? params);
      return;
    }
    const client = this.hosts.find(host)?.client;
    if (client) client.tell(method, paramsFor(host, params));
    else if (method === 'input') this.combined?.dropKeys(host, (params as Params<'input'>).data);
  }

  pass(host: string | null, name: string, data: unknown): void {
    if (!this.combined?.take(host, name, data)) (this.fleet as EventEmitter).emit(name, data);
  }

  close(): void {
    this.combined?.dispose();
    this.hosts.close();
  }

  private async callIfOnline<M extends Method>(host: string, method: M, params: Params<M>): Promise<Results[M]> {
    const client = this.hosts.find(host)?.client;
    const offline = new SpinneyError('offline', `${host} is offline.`, 'Try again when it is back.');
    if (!client) throw offline;
    return client.call(method, paramsFor(host, params)).catch((error: unknown) => {
      throw client.isOpen ? error : offline;
    });
  }

  /** Undefined for a call that one server answers. */
  private fanOut(method: Method, params: Params<Method>): Promise<unknown> | undefined {
    const { fleet, local, hosts, combined } = this;
    const share = combined?.share(method, params);
    if (share) return local.call(method, share);
    if (method === 'attach' && !combined) {
      this.combined = new CombinedView(fleet, local, hosts);
      return this.combined.attach();
    }
    if (method === 'cancel') return cancelEverywhere(local, hosts);
    if (method === 'list') return listAcross(local, hosts);
    if (isBareUndo(method, params))
      return requireLastUndoableHere(fleet, local, hosts).then(() => local.call(method, params));
    const names = namesIn(params);
    if (names.every((name) => hostOf(name) === null)) return combined?.gather(method, params);
    if (method === 'wait') return waitAcross(fleet, hosts, params as Params<'wait'>);
    if (method === 'mergeAll') return mergeAcross(fleet, params as Params<'mergeAll'>);
    return method === 'cancelQueue' ? cancelAcross(fleet, names) : undefined;
  }

  private listenTo(connection: HostConnection): void {
    const { fleet } = this;
    connection.on('event', (name, data) => this.pass(connection.name, name, data));
    // An attached fleet makes an offer of its own.
    connection.on(
      'change',
      () => this.offered && !this.combined && connection.client?.tell('offerTerminal', this.offered),
    );
    connection.on('caughtUp', () => fleet.emit('caughtUp'));
    connection.on('progress', (text) => fleet.emit('hostProgress', { host: connection.name, text }));
    connection.on('question', (question) => {
      if (!fleet.emit('hostQuestion', { ...question, typedAt: () => this.typedAt })) question.answer(undefined);
    });
    connection.on('lost', () => {
      fleet.emit('notice', {
        level: 'warning',
        text: `The link to ${connection.name} was lost. Trying to reach it again…`,
      });
    });
  }
}
