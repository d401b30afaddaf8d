import { writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { newId } from '../../base/ids.ts';
import { makeStateFolder, scratchFolder } from '../../base/project.ts';
import type { Git } from '../../git/git.ts';
import { deleteTree } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';

/**
 * An object store of our own, which can read the repository's. Snapshots and trial merges go here, or a day of
 * agents' edits would leave the user thousands of unreachable objects.
 */
export class TemporaryStore {
  private constructor(
    readonly folder: string,
    /** Writes its objects here. No ref may ever name one of them. */
    readonly git: Git,
  ) {}

  /** It can read these `others` too, which are object folders in the state folder. */
  static async create({ project, git }: Repository, ...others: string[]): Promise<TemporaryStore> {
    const folder = join(scratchFolder(project), `objects-${newId()}`);
    await makeStateFolder(project, join(folder, 'info'));
    // Relative, so that no character in the repository's path needs quoting.
    const alternates = [join(project.commonDir, 'objects'), ...others].map((each) => `${relative(folder, each)}\n`);
    await writeFile(join(folder, 'info/alternates'), alternates.join(''));
    return new TemporaryStore(folder, git.with({ GIT_OBJECT_DIRECTORY: folder }));
  }

  remove(): Promise<void> {
    return deleteTree(this.folder);
  }
}
