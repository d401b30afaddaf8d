import type { Project } from '../../base/project.ts';
import { loadSettings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import { type Repository, repositoryFor } from '../../worktree/repository.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';

/** The repository as seen from this environment, which git and the user's hooks then run in. */
export function openRepository(project: Project, store: WorktreeStore, env: NodeJS.ProcessEnv): Repository {
  return repositoryFor(project, store, env, async () => {
    const settings = await loadSettings(project, env);
    await requireTrust(project, settings, 'hooks');
    return settings.hooks ?? {};
  });
}
