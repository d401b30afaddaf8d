import { dirname, join } from 'node:path';
import { difference } from 'es-toolkit';
import { exists, listIfPresent } from '../../../base/files.ts';
import type { Project } from '../../../base/project.ts';
import { settingVariables } from '../../../git/config.ts';
import type { Git } from '../../../git/git.ts';
import type { Repository } from '../../repository.ts';
import type { Removal } from '../../store/records.ts';

export function trashFolder(project: Project, { id }: Pick<Removal, 'id'>): string {
  return join(project.stateDir, 'trash', id);
}

/** The folders in the trash for which there is no entry in the journal. */
export async function unjournalledIds({ project, store }: Repository): Promise<string[]> {
  const known = (await store.everything()).map(({ id }) => id);
  return difference(await listIfPresent(join(project.stateDir, 'trash')), known);
}

/** For a worktree on another file system than the repository: a rename cannot cross, and a copy could be cut short. */
export function nearbyTrashFolder({ id, worktree }: Removal): string {
  return join(dirname(worktree.path), '.trash', id);
}

export function trashedAdmin(project: Project, removal: Removal): string {
  return join(trashFolder(project, removal), 'admin');
}

export async function trashedFiles(project: Project, removal: Removal): Promise<string | undefined> {
  for (const folder of [trashFolder(project, removal), nearbyTrashFolder(removal)]) {
    if (await exists(join(folder, 'files'))) return join(folder, 'files');
  }
  return undefined;
}

/** Git for the files of a worktree in the trash, whose own git folder is out of service. */
export function inTrash({ project, git, env }: Repository, files: string): Git {
  const settings = settingVariables(env, [['core.fsmonitor', 'false']]);
  return git.at(files).with({ ...settings, GIT_DIR: project.commonDir, GIT_WORK_TREE: files });
}
