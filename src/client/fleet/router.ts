import type { EventEmitter } from 'node:events';
import { SpinneyError } from '../../base/errors.ts';
import type { Method, Params, Results } from '../../protocol/api.ts';
import { hostOf } from '../../protocol/host-names.ts';
import type { Client } from '../client.ts';
import { namesIn, paramsFor } from '../places.ts';
import { CombinedView } from './combined-view.ts';
import {
  cancelAcross,
  cancelEverywhere,
  happeningsAcross,
  listAcross,
  listHost,
  mergeAcross,
  requireLastUndoableHere,
  waitAcross,
} from './fan-out.ts';
import type { SshAccess } from './host-connection.ts';
import { Hosts } from './hosts.ts';
import { hostNamedBy, isBareUndo, onHost } from './on-host.ts';

/** These mean something only to the connection that is there now, so none is made or waited for. */
const ONLY_IF_ONLINE: Method[] = ['openHistory', 'readHistory', 'closeHistory'];

/** Takes each of a fleet's calls to the servers that it concerns, and brings their events back. */
export class Router {
  private readonly hosts: Hosts;
  private combined?: CombinedView;

  constructor(
    private readonly fleet: Client,
    private readonly local: Client,
    access: SshAccess,
    isInPane: boolean,
    offered?: Params<'offerTerminal'>,
  ) {
    this.hosts = new Hosts(access, local, fleet, isInPane);
    this.hosts.on('added', (connection) => {
      connection.on('event', (name, data) => this.pass(connection.name, name, data));
      // An attached fleet makes an offer of its own.
      connection.on('change', () => offered && !this.combined && connection.client?.tell('offerTerminal', offered));
    });
    this.hosts.on('answered', ({ lastKnown }, method, result) => !this.combined && lastKnown.note(method, result));
  }

  async hostNames(wanted?: string): Promise<string[]> {
    if (wanted !== undefined) await this.hosts.require(wanted);
    return (await this.hosts.all()).map(({ name }) => name);
  }

  call<M extends Method>(method: M, params: Params<M>, host?: string | null): Promise<Results[M]> {
    const answer = host === undefined ? this.fanOut(method, params) : undefined;
    if (answer) return answer as Promise<Results[M]>;
    if (method === 'list' && host) return listHost(this.hosts, host) as Promise<Results[M]>;
    const meant = host ?? hostNamedBy(params);
    if (meant === null) return this.local.call(method, params);
    if (ONLY_IF_ONLINE.includes(method)) return this.callIfOnline(meant, method, params);
    return this.hosts.call(meant, method, params);
  }

  tell<M extends Method>(method: M, params: Params<M>, host: string | null): void {
    if (method === 'input') this.hosts.typedAt = performance.now();
    if (host === null) {
      this.local.tell(method, this.combined?.share(method, params) ?? params);
      return;
    }
    const client = this.hosts.find(host)?.client;
    if (client) client.tell(method, paramsFor(onHost(host), params));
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
    return client.call(method, paramsFor(onHost(host), params)).catch((error: unknown) => {
      throw client.isOpen ? error : offline;
    });
  }

  /** Undefined for a call that one server answers. */
  private fanOut(method: Method, params: Params<Method>): Promise<unknown> | undefined {
    const { fleet, local, hosts, combined } = this;
    const share = combined?.share(method, params);
    if (share) return local.call(method, share);
    if (method === 'attach' && !combined) {
      this.combined = new CombinedView(hosts);
      return this.combined.attach();
    }
    if (method === 'cancel') return cancelEverywhere(hosts, params as Params<'cancel'>);
    if (method === 'list') return listAcross(hosts);
    if (method === 'happenings' && !combined) return happeningsAcross(hosts);
    if (isBareUndo(method, params))
      return requireLastUndoableHere(hosts).then(() => local.call('undo', params as Params<'undo'>));
    const names = namesIn(params);
    if (names.every((name) => hostOf(name) === null)) return combined?.gather(method, params);
    if (method === 'wait') return waitAcross(hosts, params as Params<'wait'>);
    if (method === 'mergeAll') return mergeAcross(fleet, params as Params<'mergeAll'>);
    return method === 'cancelQueue' ? cancelAcross(fleet, names) : undefined;
  }
}
