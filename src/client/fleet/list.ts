// How a command lists what is on every host. It asks the user nothing, and does not wait for a host that has stalled.
import { orderBy } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Results } from '../../protocol/api.ts';
import { lastUndoableIn } from '../../protocol/describe-results.ts';
import type { HostStatus } from '../../protocol/hosts/methods.ts';
import { fullName } from '../../protocol/hosts/names.ts';
import type { HistoryEntry } from '../../protocol/landing/methods.ts';
import type { SessionInfo } from '../../protocol/sessions/model.ts';
import { withinHostTimeout } from '../../ssh/timeouts.ts';
import type { Client } from '../client.ts';
import { type HostConnection, whyOffline } from './host-connection.ts';
import type { Hosts } from './hosts.ts';
import { asOffline } from './last-known.ts';
import { resultFrom } from './results.ts';

/** For a host to show any sign of life. */
const LOGIN_TIMEOUT_MS = 2500;
/** One that has shown it may have a server to start, and then a large repository to read. */
const SERVER_TIMEOUT_MS = 3000;
const ANSWER_TIMEOUT_MS = 8000;
/** Most hosts are reached by then, and are spared the second call. */
const PROBE_AFTER_MS = 1000;

export type Listing = Results['list'] & { hosts?: HostStatus[] };

export function newestFirst(entries: HistoryEntry[]): HistoryEntry[] {
  return orderBy(entries, [({ time }) => Date.parse(time)], ['desc']);
}

/** A host that is online and gives no result has no server. */
type HostAnswer<T> = { result?: T; status: HostStatus };

async function reachQuickly(connection: HostConnection): Promise<Client | undefined> {
  const options = { isSilent: true, isBackground: true };
  const connecting = connection.connect(options);
  const client = await withinHostTimeout(PROBE_AFTER_MS, connecting);
  if (client) return client;
  const loggedIn = connection.logIn(options).then(() => true);
  const isAlive = await withinHostTimeout(LOGIN_TIMEOUT_MS - PROBE_AFTER_MS, Promise.race([connecting, loggedIn]));
  return isAlive ? withinHostTimeout(SERVER_TIMEOUT_MS, connecting) : undefined;
}

async function askBriefly<M extends 'list' | 'history'>(
  connection: HostConnection,
  method: M,
): Promise<HostAnswer<Results[M]>> {
  const { name } = connection;
  let detail = 'It did not answer in time.';
  try {
    const client = await reachQuickly(connection);
    const result = client && (await withinHostTimeout(ANSWER_TIMEOUT_MS, client.call(method, {} as never)));
    if (result) return { result: resultFrom(name, method, result), status: connection.status };
  } catch (error) {
    if (reportOf(error).code === 'not-installed') return { status: connection.status };
    detail = connection.status.detail ?? whyOffline(name, error);
  }
  return { status: { name, state: 'offline', detail } };
}

async function listOn(connection: HostConnection): Promise<{ sessions: SessionInfo[]; status: HostStatus }> {
  const { result, status } = await askBriefly(connection, 'list');
  if (!result) return { sessions: asOffline(await connection.lastKnown.read()), status };
  await connection.lastKnown.update(() => result.sessions);
  return { ...result, status };
}

/** For a host that is slow to answer, it gives what was last known. */
export async function listAcross(local: Client, hosts: Hosts): Promise<Listing> {
  const [own, others] = await Promise.all([
    local.call('list', {}),
    hosts.all().then((connections) => Promise.all(connections.map(listOn))),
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
export async function requireLastUndoableHere(fleet: Client, local: Client, hosts: Hosts): Promise<void> {
  const [own, others] = await Promise.all([
    local.call('history', {}),
    hosts.all().then((connections) => Promise.all(connections.map((connection) => askBriefly(connection, 'history')))),
  ]);
  const all = [own, ...others.flatMap(({ result }) => result ?? [])].flatMap(({ entries }) => entries);
  const here = lastUndoableIn(own.entries);
  const last = lastUndoableIn(newestFirst(all));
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
