import type { Environment } from '../base/environment.ts';
import type { Settings } from '../config/settings.ts';
import type { Events, Method, Params, Results } from '../protocol/api.ts';
import type { Repository } from '../worktree/repository.ts';
import type { Viewer } from './viewer.ts';
import type { Workspace } from './workspace.ts';

/** What a method knows of the server and of the client that called it. */
export interface Request {
  workspace: Workspace;
  /** The client's environment, for the panes that it starts. */
  env: Environment;
  /** The client runs in an agent's sandbox. */
  isSandboxed: boolean;
  /** Runs git in the client's environment. */
  repository: Repository;
  viewer: Viewer;
  /** Fires when the client goes away. Operations that change anything carry on regardless. */
  signal: AbortSignal;
  /** Runs a job once the repository is fit to be changed, and says what it waits for. Use `withLock`. */
  admit<T>(job: () => Promise<T>): Promise<T>;
  /** Reads the settings as they are now, and passes their warnings on. */
  settings(): Promise<Settings>;
  emit<E extends keyof Events>(event: E, data: Events[E]): void;
  notify(notice: Events['notice']): void;
}

export type Handler<M extends Method> = (request: Request, params: Params<M>) => Results[M] | Promise<Results[M]>;

/** Runs a job that changes the repository. The request that it gets holds the lock. */
export function withLock<T>(request: Request, job: (request: Request) => Promise<T>): Promise<T> {
  return request.admit(() =>
    request.workspace.lock.mutate(request.repository, (repository) => job({ ...request, repository })),
  );
}
