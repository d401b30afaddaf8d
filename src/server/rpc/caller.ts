import { type EventEmitter, setMaxListeners } from 'node:events';
import type { Environment } from '../../base/environment.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { loadSettings, type Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import type { Events, Method } from '../../protocol/api.ts';
import { CANCELLABLE, SIDE_EFFECTS } from '../../protocol/side-effects.ts';
import { type Repository, repositoryFor } from '../../worktree/repository.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { agentOf } from '../agents/conversation.ts';
import type { Session } from '../sessions/session.ts';

/** The client on whose behalf something is done. */
export interface Caller {
  /** Its environment, for the panes that it starts. */
  env: Environment;
  /** It runs in an agent's sandbox. */
  isSandboxed: boolean;
  /** Runs git in its environment. */
  repository: Repository;
  /** Fires when it goes away. Operations that change anything carry on regardless. */
  signal: AbortSignal;
  /** Set for a call that can outlive its connection. `caller` is the connection that is behind it now. */
  resumable?: EventEmitter<{ lost: []; found: [] }> & { caller: Caller };
  /** The session in whose pane it runs. */
  session(): Session | undefined;
  /** `Lock.mutate`, for a client that waits: it hears of a stuck hook, and a hook is refused. Use `withLock`. */
  mutate<T>(repository: Repository, job: (repository: Repository) => Promise<T>): Promise<T>;
  /** Reads the settings as they are now, and passes their warnings on. */
  settings(): Promise<Settings>;
  emit<E extends keyof Events>(event: E, data: Events[E]): void;
  notify(notice: Events['notice']): void;
}

/** Runs a job that changes the repository. The caller that it gets holds the lock. */
export function withLock<T>(caller: Caller, job: (held: Caller) => Promise<T>): Promise<T> {
  return caller.mutate(caller.repository, (repository) => job({ ...caller, repository }));
}

/** The same caller, whose slow steps are cancelled by this signal, or without one by none. */
export function cancelledBy<C extends Caller>(caller: C, signal: AbortSignal | undefined): C {
  return { ...caller, repository: { ...caller.repository, signal } };
}

/** The connection that is now behind a call. */
export function connectionOf(caller: Caller): Caller {
  return caller.resumable?.caller ?? caller;
}

/** Its session, unless that is a shell that the user started, where it is the user who types, and not in a sandbox. */
export function callingAgent(caller: Caller): Session | undefined {
  const session = caller.session();
  const isAgent = session && (caller.isSandboxed || session.record.depth > 0 || !agentOf(session.record).isShell);
  return isAgent ? session : undefined;
}

/** The repository as seen from this environment, which git and the user's hooks then run in. */
export function openRepository(project: Project, store: WorktreeStore, env: NodeJS.ProcessEnv): Repository {
  return repositoryFor(project, store, env, async () => {
    const settings = await loadSettings(project, env);
    await requireTrust(project, settings, 'hooks');
    return settings.hooks ?? {};
  });
}

/** The calls under way that the user can cancel. Each then ends what it has started, and leaves nothing half made. */
export class Cancellations {
  private readonly calls = new Map<AbortController, { caller: Caller; noun: string }>();

  /** Runs a call with a repository whose signal is the call's own. */
  around<C extends Caller>(caller: C, method: Method, run: (caller: C) => unknown): unknown {
    if (!CANCELLABLE.includes(method)) return run(caller);
    const canceller = new AbortController();
    setMaxListeners(0, canceller.signal);
    this.calls.set(canceller, { caller, noun: SIDE_EFFECTS[method]?.noun ?? method });
    const call = async (): Promise<unknown> => run(cancelledBy(caller, canceller.signal));
    return call().finally(() => this.calls.delete(canceller));
  }

  /** Those of one client, or without one, all. Returns how many. */
  cancel(client?: Caller): number {
    const meant = [...this.calls].filter(([, { caller }]) => !client || connectionOf(caller).signal === client.signal);
    for (const [canceller, { noun }] of meant)
      canceller.abort(
        new SpinneyError('interrupted', `The ${noun} was cancelled.`, 'No work was lost. Try again when you like.'),
      );
    return meant.length;
  }
}
