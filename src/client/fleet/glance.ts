// A command's look at every host. It puts no question to the user, and does not wait for a host that has stalled.

import { orderBy } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { withinPatience } from '../../hosts/time-limit.ts';
import type { Results } from '../../protocol/api.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { HostStatus } from '../../protocol/hosts.ts';
import type { HistoryEntry } from '../../protocol/landing.ts';
import type { SessionInfo } from '../../protocol/model.ts';
import { lastDeedIn } from '../../protocol/outcomes.ts';
import type { Client } from '../client.ts';
import type { Hosts } from './hosts.ts';
import { asOffline } from './last-known.ts';
import { type Link, whyOffline } from './link.ts';
import { resultFrom } from './translate.ts';

/** For a host to show any sign of life. */
const LIFE_PATIENCE_MS = 2500;
/** One that has shown it may have a server to start, and then a large repository to read. */
const SERVER_PATIENCE_MS = 3000;
const ANSWER_PATIENCE_MS = 8000;
/** Most hosts are reached by then, and are spared the second call. */
const PROBE_AFTER_MS = 1000;

export type Listing = Results['list'] & { hosts?: HostStatus[] };

export function newestFirst(entries: HistoryEntry[]): HistoryEntry[] {
  return orderBy(entries, [({ time }) => Date.parse(time)], ['desc']);
}

/** A host that is online and gives no result has no server. */
type Glance<T> = { result?: T; status: HostStatus };

async function reachQuickly(link: Link): Promise<Client | undefined> {
  const need = { isSilent: true, isUnasked: true };
  const connecting = link.connect(need);
  const client = await withinPatience(PROBE_AFTER_MS, connecting);
  if (client) return client;
  const loggedIn = link.logIn(need).then(() => true);
  const isAlive = await withinPatience(LIFE_PATIENCE_MS - PROBE_AFTER_MS, Promise.race([connecting, loggedIn]));
  return isAlive ? withinPatience(SERVER_PATIENCE_MS, connecting) : undefined;
}

async function glanceAt<M extends 'list' | 'history'>(link: Link, method: M): Promise<Glance<Results[M]>> {
  const { name } = link;
  let detail = 'It did not answer in time.';
  try {
    const client = await reachQuickly(link);
    const result = client && (await withinPatience(ANSWER_PATIENCE_MS, client.call(method, {} as never)));
    if (result) return { result: resultFrom(name, method, result), status: link.status };
  } catch (error) {
    if (reportOf(error).code === 'not-installed') return { status: link.status };
    detail = link.status.detail ?? whyOffline(name, error);
  }
  return { status: { name, state: 'offline', detail } };
}

async function listOn(link: Link): Promise<{ sessions: SessionInfo[]; status: HostStatus }> {
  const { result, status } = await glanceAt(link, 'list');
  if (!result) return { sessions: asOffline(await link.lastKnown.read()), status };
  await link.lastKnown.update(() => result.sessions);
  return { ...result, status };
}

/** For a host that is slow to answer, it gives what was last known. */
export async function listAcross(local: Client, hosts: Hosts): Promise<Listing> {
  const [own, others] = await Promise.all([
    local.call('list', {}),
    hosts.all().then((links) => Promise.all(links.map(listOn))),
  ]);
  if (others.length === 0) return own;
  const sessions = [own, ...others].flatMap((each) => each.sessions);
  return { sessions, hosts: others.map(({ status }) => status) };
}

/** With the plain sessions there, which this machine runs. */
export async function listHost(local: Client, hosts: Hosts, host: string): Promise<Listing> {
  const [own, its] = await Promise.all([local.call('list', {}), hosts.call(host, 'list', {})]);
  return { sessions: [...own.sessions.filter((session) => session.host === host), ...its.sessions] };
}

/** Whoever has just merged on a host and types a bare `undo` does not mean an older merge here. */
export async function requireLastDeedHere(fleet: Client, local: Client, hosts: Hosts): Promise<void> {
  const [own, others] = await Promise.all([
    local.call('history', {}),
    hosts.all().then((links) => Promise.all(links.map((link) => glanceAt(link, 'history')))),
  ]);
  const all = [own, ...others.flatMap(({ result }) => result ?? [])].flatMap(({ entries }) => entries);
  const here = lastDeedIn(own.entries);
  const last = lastDeedIn(newestFirst(all));
  if (last?.host) {
    const orHere = here ? `, or the last one here, of ${here.name}, with "spinney undo ${here.id}"` : '';
    throw new SpinneyError(
      'ambiguous',
      `The last thing to undo is on a host: the ${last.cause} of ${fullName(last)}.`,
      `Take it back with "spinney undo ${last.id}"${orHere}.`,
    );
  }
  for (const { status } of others.filter(({ status }) => status.state === 'offline'))
    fleet.emit('notice', { level: 'warning', text: `${status.name} is offline, so what was done there is left out.` });
}
