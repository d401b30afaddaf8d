import { groupBy, orderBy, sortBy, sumBy } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Params, Results } from '../../protocol/api.ts';
import { lastUndoableIn } from '../../protocol/describe/results.ts';
import { bare, fullName, type Hosted, hostOf } from '../../protocol/host-names.ts';
import type { HostStatus } from '../../protocol/methods/hosts.ts';
import type { HistoryEntry, QueueItem } from '../../protocol/methods/landing.ts';
import { hostTimeout, within, withinHostTimeout } from '../../ssh/timeouts.ts';
import type { Client } from '../client.ts';
import { resultFrom } from '../places.ts';
import { type HostConnection, warn, whyOffline } from './host-connection.ts';
import type { Hosts } from './hosts.ts';
import { asOffline } from './last-known.ts';
import { onHost } from './on-host.ts';

// Calls that concern several machines, or several projects.

/** A host that is there reports its own time-out, and says more. */
const TIMEOUT_GRACE_MS = 1500;
/** For a host to show any sign of life. */
const LOGIN_TIMEOUT_MS = 2500;
/** One that has shown it may have a server to start, and then a large repository to read. */
const SERVER_TIMEOUT_MS = 3000;
const ANSWER_TIMEOUT_MS = 8000;
/** Most hosts are reached by then, and are spared the second call. */
const PROBE_AFTER_MS = 1000;

/** Says where an id is from, as far as one client has to tell. */
type PlaceOf = (id: string) => Hosted;

const hostPlace: PlaceOf = (id) => ({ host: hostOf(id) });

/** Asks each place about its own names, all at once. */
function askEach<T>(
  names: string[],
  placeOf: PlaceOf,
  ask: (own: string[], place: Hosted) => Promise<T>,
): Promise<[string[], T][]> {
  const groups = Object.values(groupBy(names, (name) => JSON.stringify(placeOf(name))));
  return Promise.all(groups.map(async (own) => [own, await ask(own, placeOf(own[0] ?? ''))]));
}

/** The same, with an answer for each name, in the order of the names. */
async function byPlace<T>(
  names: string[],
  placeOf: PlaceOf,
  ask: (own: string[], place: Hosted) => Promise<T[]>,
): Promise<T[]> {
  const answers = await askEach(names, placeOf, ask);
  return names.flatMap((name) => answers.find(([own]) => own.includes(name))?.[1].shift() ?? []);
}

/** Each server has a queue of its own, and one that fails takes only its own sessions with it. */
export async function mergeAcross(
  client: Client,
  params: Params<'mergeAll'>,
  placeOf = hostPlace,
): Promise<Results['mergeAll']> {
  const { sessions, ...options } = params;
  const items = await byPlace(sessions, placeOf, async (own, place) => {
    try {
      return (await client.call('mergeAll', { ...options, sessions: own }, place)).items;
    } catch (thrown) {
      if (own.length === sessions.length) throw thrown;
      const blank = { step: null, result: null, asked: false, earlier: false, options, error: reportOf(thrown) };
      const failed = own.map(
        (id): QueueItem => ({ id, session: id, name: bare(id), ...place, state: 'failed', ...blank }),
      );
      for (const item of failed) client.emit('mergeProgress', item);
      return failed;
    }
  });
  return { items };
}

export async function cancelAcross(
  client: Client,
  ids: string[],
  placeOf = hostPlace,
): Promise<Results['cancelQueue']> {
  const answers = await askEach(ids, placeOf, (items, place) => client.call('cancelQueue', { items }, place));
  const states = answers.map(([, state]) => state);
  return { isRunning: states.some(({ isRunning }) => isRunning), items: states.flatMap(({ items }) => items) };
}

/** Only a host that is connected can have a call of this client's under way. */
export async function cancelEverywhere(
  { local, connections }: Hosts,
  params: Params<'cancel'>,
): Promise<Results['cancel']> {
  const clients = [local, ...connections.flatMap(({ client }) => client ?? [])];
  const answers = await Promise.all(
    clients.map((client) => client.call('cancel', params).catch(() => ({ cancelled: 0 }))),
  );
  return { cancelled: sumBy(answers, ({ cancelled }) => cancelled) };
}

export async function waitAcross(hosts: Hosts, params: Params<'wait'>): Promise<Results['wait']> {
  const { timeoutSeconds, state } = params;
  const { fleet } = hosts;
  const findPlain = (name: string, host = hostOf(name)) => (host === null ? undefined : hosts.findPlain(host, name));
  const plains = await Promise.all(params.sessions.map((name) => findPlain(name)));
  const names = params.sessions.map((name, index) => (plains[index]?.isCurrent ? plains[index].id : name));
  const sessions = await byPlace(names, hostPlace, async (own, { host = null }) => {
    const waiting = fleet.call('wait', { ...params, sessions: own }, { host }).catch((error: unknown) => {
      const closed = own.flatMap((name) => plains[names.indexOf(name)]?.id ?? []);
      if (host === null || reportOf(error).code !== 'unknown-session' || closed.length < own.length) throw error;
      return fleet.call('wait', { ...params, sessions: closed }, { host: null });
    });
    if (host === null || timeoutSeconds === undefined) return (await waiting).sessions;
    const startedAt = performance.now();
    // A short time-out must not run out while the host is first being reached.
    await Promise.race([waiting, hosts.require(host).then((connection) => connection.connect().catch(() => {}))]);
    const leftMs = Math.max(0, startedAt + timeoutSeconds * 1000 - performance.now());
    const result = await within(leftMs + hostTimeout(TIMEOUT_GRACE_MS), waiting);
    if (result) return result.sessions;
    const message = `After ${timeoutSeconds} s, ${host} has not said that these are ${state}: ${own.join(', ')}.`;
    throw new SpinneyError('timeout', message, 'Its sessions carry on while it is offline. Wait again.');
  });
  return { sessions: sessions.map((each, index) => ({ ...each, host: hostOf(params.sessions[index] ?? '') })) };
}

export type Listing = Results['list'] & { hosts?: HostStatus[] };

export function newestFirst(entries: HistoryEntry[]): HistoryEntry[] {
  return orderBy(entries, [({ time }) => Date.parse(time)], ['desc']);
}

/** For a listing, which asks the user nothing and does not wait for a host that has stalled. */
async function reachQuickly(connection: HostConnection): Promise<Client | undefined> {
  const options = { isSilent: true, isBackground: true };
  const connecting = connection.connect(options);
  const client = await withinHostTimeout(PROBE_AFTER_MS, connecting);
  if (client) return client;
  const loggedIn = connection.logIn(options).then(() => true);
  const isAlive = await withinHostTimeout(LOGIN_TIMEOUT_MS - PROBE_AFTER_MS, Promise.race([connecting, loggedIn]));
  return isAlive ? withinHostTimeout(SERVER_TIMEOUT_MS, connecting) : undefined;
}

/** A host that is online and gives no result has no server. */
async function askBriefly<M extends 'list' | 'history' | 'happenings'>(
  connection: HostConnection,
  method: M,
): Promise<{ result?: Results[M]; status: HostStatus }> {
  const { name } = connection;
  let detail = 'It did not answer in time.';
  try {
    const client = await reachQuickly(connection);
    const result = client && (await withinHostTimeout(ANSWER_TIMEOUT_MS, client.call(method, {} as never)));
    if (result) return { result: resultFrom(onHost(name), method, result), status: connection.status };
  } catch (error) {
    if (reportOf(error).code === 'not-installed') return { status: connection.status };
    detail = connection.status.detail ?? whyOffline(name, error);
  }
  return { status: { name, state: 'offline', detail } };
}

/** For a host that is slow to answer, it gives what was last known. */
export async function listAcross(hosts: Hosts): Promise<Listing> {
  const listOn = async (connection: HostConnection): Promise<Required<Listing>> => {
    const { result, status } = await askBriefly(connection, 'list');
    if (result) await connection.lastKnown.update(() => result.sessions);
    return { sessions: result?.sessions ?? asOffline(await connection.lastKnown.read()), hosts: [status] };
  };
  const [own, others] = await Promise.all([hosts.local.call('list', {}), hosts.map(listOn)]);
  if (others.length === 0) return own;
  return { sessions: [own, ...others].flatMap((each) => each.sessions), hosts: others.flatMap((each) => each.hosts) };
}

export function oldestFirst(answers: (Results['happenings'] | undefined)[]): Results['happenings'] {
  return {
    entries: sortBy(
      answers.flatMap((answer) => answer?.entries ?? []),
      ['time'],
    ),
  };
}

export async function happeningsAcross(hosts: Hosts): Promise<Results['happenings']> {
  const askHost = async (connection: HostConnection) => (await askBriefly(connection, 'happenings')).result;
  const [own, others] = await Promise.all([hosts.local.call('happenings', {}), hosts.map(askHost)]);
  return oldestFirst([own, ...others]);
}

/** With the plain sessions there, which this machine runs. */
export async function listHost(hosts: Hosts, host: string): Promise<Listing> {
  const [own, its] = await Promise.all([hosts.local.call('list', {}), hosts.call(host, 'list', {})]);
  return { sessions: [...own.sessions.filter((session) => session.host === host), ...its.sessions] };
}

/** Whoever has just merged on a host and types a bare `undo` does not mean an older merge here. */
export async function requireLastUndoableHere(hosts: Hosts): Promise<void> {
  const [own, others] = await Promise.all([
    hosts.local.call('history', {}),
    hosts.map((connection) => askBriefly(connection, 'history')),
  ]);
  const all = [own, ...others.flatMap(({ result }) => result ?? [])].flatMap(({ entries }) => entries);
  const here = lastUndoableIn(own.entries);
  const last = lastUndoableIn(newestFirst(all));
  if (last?.host) {
    const orHere = here ? `, or the last one here, of ${here.name}, with "spinney undo ${here.id}"` : '';
    const message = `The last thing to undo is on a host: the ${last.cause} of ${fullName(last)}.`;
    throw new SpinneyError('ambiguous', message, `Take it back with "spinney undo ${last.id}"${orHere}.`);
  }
  for (const { status } of others.filter(({ status }) => status.state === 'offline'))
    warn(hosts.fleet, `${status.name} is offline, so what was done there is left out.`);
}
