import type { Project } from '../base/project.ts';
import { Git } from './git.ts';
import type { Ledger } from './ledger.ts';

/** What every operation on worktrees needs. `git` runs in the environment of the client that asked. */
export interface Repository {
  project: Project;
  ledger: Ledger;
  git: Git;
}

export function repositoryFor(project: Project, ledger: Ledger, env: NodeJS.ProcessEnv): Repository {
  return { project, ledger, git: Git.around(project.root, env).at(project.root) };
}
