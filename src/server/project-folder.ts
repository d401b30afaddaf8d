import { existsSync, fstatSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Project } from '../base/project.ts';

/** `partial` is a repository that is being deleted, or is damaged. */
export type Whereabouts = 'in-place' | 'partial' | 'moved' | 'deleted';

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

  /** A new clone at the same path is another folder. */
  get whereabouts(): Whereabouts {
    try {
      const [held, found] = [
        fstatSync(this.fd, { bigint: true }),
        statSync(this.path, { bigint: true, throwIfNoEntry: false }),
      ];
      if (found?.dev !== held.dev || found.ino !== held.ino) return held.nlink === 0n ? 'deleted' : 'moved';
    } catch {
      // As on a network disk that is away, and may come back.
      return 'moved';
    }
    const lacking = this.project.hasGit ? ESSENTIALS.filter((name) => !existsSync(join(this.path, name))) : [];
    if (lacking.length === 0) return 'in-place';
    return lacking.length === ESSENTIALS.length ? 'deleted' : 'partial';
  }
}
