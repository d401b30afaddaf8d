import { sumBy, uniq } from 'es-toolkit';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import type { Params, Results } from '../../protocol/api.ts';
import { bare, hostOf } from '../../protocol/hosts/names.ts';
import type { QueueItem } from '../../protocol/landing/methods.ts';
import { hostTimeout, within } from '../../ssh/timeouts.ts';
import type { Client } from '../client.ts';
import type { Hosts } from './hosts.ts';

// Calls that name things on several machines.

/** A host that is there reports its own time-out, and says more. */
const TIMEOUT_GRACE_MS = 1500;

/** Asks each server about its own names, all at once, and puts the answers in the order of the names. */
async function byHost<T>(names: string[], ask: (own: string[], host: string | null) => Promise<T[]>): Promise<T[]> {
  const ownOf = (host: string | null): string[] => names.filter((name) => hostOf(name) === host);
  const asked = uniq(names.map(hostOf)).map(async (host) => [host, await ask(ownOf(host), host)] as const);
  const answers = new Map(await Promise.all(asked));
  return names.flatMap((name) => answers.get(hostOf(name))?.shift() ?? []);
}

/** Each server has a queue of its own, and a host that fails takes only its own sessions with it. */
export async function mergeAcross(fleet: Client, params: Params<'mergeAll'>): Promise<Results['mergeAll']> {
  const { sessions, ...options } = params;
  const items = await byHost(sessions, async (own, host) => {
    try {
      return (await fleet.call('mergeAll', { ...options, sessions: own }, { host })).items;
    } catch (thrown) {
      if (own.length === sessions.length) throw thrown;
      const blank = { step: null, result: null, asked: false, earlier: false, options, error: reportOf(thrown) };
      const failed = own.map((id): QueueItem => ({ id, session: id, name: bare(id), host, state: 'failed', ...blank }));
      for (const item of failed) fleet.emit('mergeProgress', item);
      return failed;
    }
  });
  return { items };
}

export async function cancelAcross(fleet: Client, ids: string[]): Promise<Results['cancelQueue']> {
  const states = await Promise.all(
    uniq(ids.map(hostOf)).map((host) =>
      fleet.call('cancelQueue', { items: ids.filter((id) => hostOf(id) === host) }, { host }),
    ),
  );
  return { isRunning: states.some(({ isRunning }) => isRunning), items: states.flatMap(({ items }) => items) };
}

/** Only a host that is connected can have a call of this client's under way. */
export async function cancelEverywhere(local: Client, { connections }: Hosts): Promise<Results['cancel']> {
  const clients = [local, ...connections.flatMap(({ client }) => client ?? [])];
  const answers = await Promise.all(clients.map((client) => client.call('cancel', {}).catch(() => ({ cancelled: 0 }))));
  return { cancelled: sumBy(answers, ({ cancelled }) => cancelled) };
}

export async function waitAcross(fleet: Client, hosts: Hosts, params: Params<'wait'>): Promise<Results['wait']> {
  const { timeoutSeconds, state } = params;
  const findPlain = (name: string, host = hostOf(name)) => (host === null ? undefined : hosts.findPlain(host, name));
  const plains = await Promise.all(params.sessions.map((name) => findPlain(name)));
  const names = params.sessions.map((name, index) => (plains[index]?.isCurrent ? plains[index].id : name));
  const sessions = await byHost(names, async (own, host) => {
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
