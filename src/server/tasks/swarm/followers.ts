import type { Environment } from '../../../base/environment.ts';
import type { Notes } from '../../panes/notes.ts';
import { type Caller, type CallerFacts, connectionOf, factsOf, onlyWarnings } from '../../rpc/caller.ts';
import { absentRequest } from '../../rpc/request.ts';
import type { Services } from '../../services.ts';
import type { SwarmRecord } from './swarm-list.ts';

/** Good enough to read how a task ended. Nothing is started with it. */
const SERVERS_OWN: CallerFacts = { env: process.env as Environment, isSandboxed: false, isRelayed: false };

const isThere = (caller: Caller): boolean => !connectionOf(caller).signal.aborted;

/** The commands that wait for a swarm, if any do, and the caller in whose name it acts. */
export class Followers {
  /** Each with a view of it that is told only of warnings. */
  private readonly all = new Map<Caller, Caller>();

  constructor(
    private readonly services: Services,
    private readonly record: SwarmRecord,
    /** An environment may hold secrets, so it is a note and never reaches the disk. */
    private readonly notes: Notes<{ caller: CallerFacts }>,
  ) {}

  get areThere(): boolean {
    return [...this.all.keys()].some(isThere);
  }

  get hasEnvironment(): boolean {
    return this.notes.get('caller') !== undefined;
  }

  /** The latest that is still there, since it can be asked for a passphrase. What it is told goes to them all. */
  get caller(): Caller {
    const { services, record } = this;
    const facts = this.notes.get('caller') ?? SERVERS_OWN;
    const base = [...this.all.keys()].findLast(isThere) ?? absentRequest(services, facts);
    return {
      ...base,
      // A command may join at any time.
      signal: new AbortController().signal,
      isSandboxed: base.isSandboxed || record.isSandboxed,
      session: () => services.sessions.find(record.parent ?? ''),
      emit: this.emit,
      notify: (notice) => {
        for (const quiet of this.all.values()) quiet.notify(notice);
      },
    };
  }

  takeEnvironmentOf(caller: Caller): Promise<void> {
    return this.notes.set('caller', factsOf(caller));
  }

  /** Returns what removes it. */
  add(caller: Caller): () => void {
    this.all.set(caller, onlyWarnings(caller));
    return () => this.all.delete(caller);
  }

  readonly emit: Caller['emit'] = (event, data) => {
    for (const caller of this.all.keys()) caller.emit(event, data);
  };
}
