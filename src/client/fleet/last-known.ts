import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Method, Results } from '../../protocol/api.ts';
import type { MergeResult } from '../../protocol/methods/landing.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Host } from '../../ssh/host-list.ts';

const VERSION = 1;
/** For the fields that an earlier release did not store. */
const DEFAULTS = {
  stateSince: null,
  beside: null,
  listening: [],
  doing: null,
  need: null,
  usage: null,
  whenReady: null,
  queued: null,
  check: null,
  pullRequest: null,
  model: null,
  plan: false,
};

type Change<Result> = (sessions: SessionInfo[], result: Result) => SessionInfo[];

const having: Change<SessionInfo> = (sessions, session) => {
  const index = sessions.findIndex(({ id }) => id === session.id);
  return index === -1 ? [...sessions, session] : sessions.with(index, session);
};

const without: Change<{ name: string }> = (sessions, gone) => sessions.filter(({ name }) => name !== gone.name);

const withoutMerged: Change<MergeResult | null> = (sessions, result) =>
  sessions.filter(({ name }) => name !== result?.name || result.kept !== null);

/** Even no change tells a UI that the host now has a server. */
const unchanged: Change<unknown> = (sessions) => sessions;

/** What a result says of the host's sessions. */
const CHANGES: { [M in Method]?: Change<Results[M]> } = {
  list: (_, { sessions }) => sessions,
  new: having,
  editQueued: having,
  startQueued: having,
  fork: having,
  rename: having,
  stop: having,
  resume: having,
  undo: having,
  rewind: having,
  rebuild: having,
  discard: without,
  cleanUp: without,
  collect: withoutMerged,
  mergeAll: (sessions, { items }) => items.map(({ result }) => result).reduce(withoutMerged, sessions),
  run: unchanged,
  swarm: unchanged,
  race: unchanged,
};

/** A host's sessions as any client last saw them. It is only a cache, so no fault of its file is an error. */
export class LastKnown {
  readonly path: string;
  /** A name may be given to another place later. */
  private readonly place: string;
  private saving = Promise.resolve();

  constructor(stateDir: string, { name, destination, path }: Host) {
    this.path = join(stateDir, 'last-known', `${name}.json`);
    this.place = `${destination}:${path}`;
  }

  async read(): Promise<SessionInfo[]> {
    try {
      const { version, place, sessions } = JSON.parse(await readFile(this.path, 'utf8'));
      const isWhole = ({ id, name, state, conflictsWith }: SessionInfo): boolean =>
        [id, name, state].every((field) => typeof field === 'string') && Array.isArray(conflictsWith);
      if (version !== VERSION || place !== this.place) return [];
      return sessions.filter(isWhole).map((session: SessionInfo) => ({ ...DEFAULTS, ...session }));
    } catch {
      return [];
    }
  }

  /** For a client that does not follow the sessions, and learns of them only from its own calls. */
  note<M extends Method>(method: M, result: Results[M]): void {
    const change = CHANGES[method];
    if (change) void this.update((sessions) => change(sessions, result));
  }

  update(change: (sessions: SessionInfo[]) => SessionInfo[]): Promise<void> {
    const save = async (): Promise<void> => {
      // It takes 5 ms to load, which Tab completion is spared.
      const { writeInFolder } = await import('../../base/state-file.ts');
      const sessions = change(await this.read());
      await writeInFolder(this.path, JSON.stringify({ version: VERSION, place: this.place, sessions }));
    };
    this.saving = this.saving.then(save).catch(() => {});
    return this.saving;
  }
}

export function asOffline(sessions: SessionInfo[]): SessionInfo[] {
  return sessions.map((session) => ({ ...session, offline: true }));
}
