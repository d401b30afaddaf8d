import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Method, Results } from '../../protocol/api.ts';
import type { MergeResult } from '../../protocol/methods/landing.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Host } from '../../ssh/host-list.ts';

const VERSION = 1;

type Change = (sessions: SessionInfo[]) => SessionInfo[];

const having =
  (session: SessionInfo): Change =>
  (sessions) =>
    sessions.some(({ id }) => id === session.id)
      ? sessions.map((each) => (each.id === session.id ? session : each))
      : [...sessions, session];

const without =
  (names: string[]): Change =>
  (sessions) =>
    sessions.filter(({ name }) => !names.includes(name));

const merged = (results: (MergeResult | null)[]): Change =>
  without(results.flatMap((result) => (result?.kept === null ? result.name : [])));

/** Even no change tells a UI that the host now has a server. */
const unchanged = (): Change => (sessions) => sessions;

/** What a result says of the host's sessions. */
const CHANGES: { [M in Method]?: (result: Results[M]) => Change } = {
  list: (result) => () => result.sessions,
  new: having,
  fork: having,
  rename: having,
  stop: having,
  resume: having,
  undo: having,
  discard: ({ name }) => without([name]),
  collect: (result) => merged([result]),
  mergeAll: ({ items }) => merged(items.map(({ result }) => result)),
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
      return version === VERSION && place === this.place ? sessions.filter(isWhole) : [];
    } catch {
      return [];
    }
  }

  /** For a client that does not follow the sessions, and learns of them only from its own calls. */
  note<M extends Method>(method: M, result: Results[M]): void {
    const change = CHANGES[method]?.(result);
    if (change) void this.update(change);
  }

  update(change: Change): Promise<void> {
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
