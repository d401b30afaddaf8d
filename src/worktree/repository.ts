import type { Project } from '../base/project.ts';
import { Git } from '../git/git.ts';
import type { Hooks } from './hooks.ts';
import type { Ledger } from './ledger.ts';

/** What every operation on worktrees needs. `git` runs in the environment of the client that asked. */
export interface Repository {
  project: Project;
  ledger: Ledger;
  git: Git;
  env: NodeJS.ProcessEnv;
  /** As the settings are now. It rejects if they need an approval that they lack. */
  hooks(): Promise<Hooks>;
}

export function repositoryFor(
  project: Project,
  ledger: Ledger,
  env: NodeJS.ProcessEnv,
  hooks: Repository['hooks'] = async () => ({}),
): Repository {
  return { project, ledger, env, hooks, git: Git.of(project, env) };
}
