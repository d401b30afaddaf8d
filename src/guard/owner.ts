import { join } from 'node:path';
import { isWithin } from '../base/files.ts';
import { ancestorsOf, entryAt, gitFolderOf } from './disk.ts';
import type { Layout } from './project-paths.ts';

export interface Zone {
  kind: 'own' | 'main' | 'git' | 'other' | 'outside';
  top: string;
}

/** A worktree that was moved behind git's back is known only by its own `.git` file. */
function movedWorktreeAround(path: string, { others }: Layout): string | undefined {
  const lost = others.filter((other) => other.admin && !entryAt(other.path));
  if (lost.length === 0) return undefined;
  return ancestorsOf(path).find((folder) => lost.some(({ admin }) => admin === gitFolderOf(folder)));
}

/** Whose a resolved path is. Checkouts nest, so the innermost one decides. */
export function zoneOf(path: string, layout: Layout): Zone {
  const { root, commonDir, own, scratch, others } = layout;
  const zone = (kind: Zone['kind'], top?: string): Zone[] => (top && isWithin(path, top) ? [{ kind, top }] : []);
  const [innermost] = [
    ...[own?.path, scratch].flatMap((top) => [...zone('own', top), ...zone('git', top && join(top, '.git'))]),
    ...zone('git', commonDir),
    ...zone('main', root),
    ...others.flatMap((other) => zone('other', other.path)).filter(({ top }) => entryAt(top)),
    ...zone('other', movedWorktreeAround(path, layout)),
  ].sort((a, b) => b.top.length - a.top.length);
  return innermost ?? { kind: 'outside', top: '/' };
}

export function isForeign({ kind }: Zone): boolean {
  return kind !== 'own' && kind !== 'outside';
}

export function nameOf({ kind, top }: Zone): string {
  if (kind === 'git') return `git's own data (${top})`;
  return kind === 'main' ? `the main checkout (${top})` : `another worktree (${top})`;
}

/** Whether a checkout's top is one of this repository's, and not that of a submodule or a stranger. */
export function isOurCheckout(top: string, layout: Layout): boolean {
  const zone = zoneOf(top, layout);
  return zone.kind !== 'outside' && zone.top === top;
}
