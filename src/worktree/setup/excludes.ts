import { writeGitConfig } from '../environment/git-config.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';

export async function hideLinks(repository: Repository, worktree: Worktree): Promise<void> {
  await writeGitConfig(repository, worktree);
}
