import { join } from 'node:path';
import { isWithin } from '../base/files.ts';
import { ancestorsOf, entryAt, gitFolderOf } from './disk.ts';
import type { ProjectPaths } from './project-paths.ts';

export interface Owner {
  kind: 'own' | 'main' | 'git' | 'other' | 'outside';
  top: string;
}

/** A worktree that was moved behind git's back is known only by its own `.git` file. */
function movedWorktreeAround(path: string, { others }: ProjectPaths): string | undefined {
  const lost = others.filter((other) => other.admin && !entryAt(other.path));
  if (lost.length === 0) return undefined;
  return ancestorsOf(path).find((folder) => lost.some(({ admin }) => admin === gitFolderOf(folder)));
}

/** Whose a resolved path is. Checkouts nest, so the innermost one decides. */
export function ownerOf(path: string, project: ProjectPaths): Owner {
  const { root, commonDir, own, secondWorktree, others } = project;
  const owner = (kind: Owner['kind'], top?: string): Owner[] => (top && isWithin(path, top) ? [{ kind, top }] : []);
  const [innermost] = [
    ...[own?.path, secondWorktree].flatMap((top) => [...owner('own', top), ...owner('git', top && join(top, '.git'))]),
    ...owner('git', commonDir),
    ...owner('main', root),
    ...others.flatMap((other) => owner('other', other.path)).filter(({ top }) => entryAt(top)),
    ...owner('other', movedWorktreeAround(path, project)),
  ].sort((a, b) => b.top.length - a.top.length);
  return innermost ?? { kind: 'outside', top: '/' };
}

export function isForeign({ kind }: Owner): boolean {
  return kind !== 'own' && kind !== 'outside';
}

export function nameOf({ kind, top }: Owner): string {
  if (kind === 'git') return `git's own data (${top})`;
  return kind === 'main' ? `the main checkout (${top})` : `another worktree (${top})`;
}

/** Whether a checkout's top is one of this repository's, and not that of a submodule or a stranger. */
export function isOurCheckout(top: string, project: ProjectPaths): boolean {
  const owner = ownerOf(top, project);
  return owner.kind !== 'outside' && owner.top === top;
}
