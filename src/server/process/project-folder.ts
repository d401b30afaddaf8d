import { fstatSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../../base/project.ts';

/** `partial` is a repository that is being deleted, or is damaged. */
type Whereabouts = 'in-place' | 'partial' | 'moved' | 'deleted';

/** Git recognises a repository by these. */
const ESSENTIALS = ['HEAD', 'objects', 'refs'];

/** The folder that a server was started for. It is held open, which tells a move from a deletion. */
export class ProjectFolder {
  private readonly path: string;
  private readonly fd: number;

  constructor(private readonly project: Project) {
    this.path = project.hasGit ? project.commonDir : project.root;
    this.fd = openSync(this.path, 'r');
  }

  get whereabouts(): Whereabouts {
    try {
      return this.look();
    } catch {
      // As on a network disk that is away, or in a folder that we may not read. Either may come back.
      return 'moved';
    }
  }

  /** A new clone at the same path is another folder. */
  private look(): Whereabouts {
    const held = fstatSync(this.fd, { bigint: true });
    const found = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    if (found?.dev !== held.dev || found.ino !== held.ino) return held.nlink === 0n ? 'deleted' : 'moved';
    const isMissing = (name: string): boolean => !statSync(join(this.path, name), { throwIfNoEntry: false });
    const lacking = this.project.hasGit ? ESSENTIALS.filter(isMissing) : [];
    if (lacking.length === 0) return 'in-place';
    return lacking.length === ESSENTIALS.length ? 'deleted' : 'partial';
  }
}
