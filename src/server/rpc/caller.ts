import type { EventEmitter } from 'node:events';
import { memoize } from 'es-toolkit';
import type { Environment } from '../../base/environment.ts';
import type { Project } from '../../base/project.ts';
import { loadSettings, type Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import type { Events } from '../../protocol/api.ts';
import { type Repository, type Resolving, repositoryFor } from '../../worktree/repository.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { agentOf } from '../agents/conversation.ts';
import { lockingOf, requireTrustedCode } from '../project/trusted-code.ts';
import type { Session } from '../sessions/session.ts';

/** What can be kept of a client for the next server. */
export interface CallerFacts {
  /** Its environment, for the panes that it starts. */
  env: Environment;
  /** It runs in an agent's sandbox. */
  isSandboxed: boolean;
  /** It comes by ssh. */
  isRelayed: boolean;
  /** Unset if its process cannot be seen from here. */
  pid?: number;
  /** The id of the session whose agent it is. */
  asker?: string;
}

/** A call that can outlive its connection. It has been `stored` when its answer is on the disk. */
export interface Resumable extends EventEmitter<{ lost: []; found: []; stored: [] }> {
  readonly token: string;
  /** The connection that is behind it now. */
  readonly caller: Caller;
  /** From now on it is never run afresh. */
  begin(): void;
}

/** The client on whose behalf something is done. */
export interface Caller extends Omit<CallerFacts, 'asker'> {
  /** Runs git in its environment. */
  repository: Repository;
  /** Fires when it goes away. Operations that change anything carry on regardless. */
  signal: AbortSignal;
  resumable?: Resumable;
  /** The session in whose pane it runs. */
  session(): Session | undefined;
  /** `Lock.mutate`, for a client that waits: it hears of a stuck hook, and a hook is refused. Use `withLock`. */
  mutate<T>(repository: Repository, job: (repository: Repository) => Promise<T>): Promise<T>;
  /** Reads the settings as they are now, and passes their warnings on. */
  settings(): Promise<Settings>;
  emit<E extends keyof Events>(event: E, data: Events[E]): void;
  notify(notice: Events['notice']): void;
}

export function factsOf({ env, isSandboxed, isRelayed, pid, repository }: Caller): CallerFacts {
  return { env, isSandboxed, isRelayed, pid, asker: repository.asker };
}

/** Runs a job that changes the repository. The caller that it gets holds the lock. */
export function withLock<T>(caller: Caller, job: (held: Caller) => Promise<T>): Promise<T> {
  return caller.mutate(caller.repository, (repository) => job({ ...caller, repository }));
}

/** The same caller, whose slow steps are cancelled by this signal, or without one by none. */
export function cancelledBy<C extends Caller>(caller: C, signal: AbortSignal | undefined): C {
  return { ...caller, repository: { ...caller.repository, signal } };
}

/** For many tasks at once: only warnings, and each once. Fifty lines on where each starts would bury the progress. */
export function onlyWarnings(caller: Caller): Caller {
  const warnOnce = memoize((text: string) => caller.notify({ level: 'warning', text }));
  return { ...caller, notify: ({ level, text }) => level === 'warning' && warnOnce(text) };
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
  const repository = repositoryFor(project, store, env, async () => {
    const settings = await loadSettings(project, env);
    await requireTrust(project, settings, 'hooks');
    return settings.hooks ?? {};
  });
  const resolving: Resolving = {
    isOn: async () => (await loadSettings(project, env)).resolveConflicts,
    async requireTrusted(origins) {
      await requireTrustedCode(repository, await loadSettings(project, env), origins.map(lockingOf));
    },
  };
  return { ...repository, resolving };
}
