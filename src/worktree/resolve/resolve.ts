import { mapAsync, sortBy } from 'es-toolkit';
import { asBytes } from '../../base/bytes.ts';
import { reportOf } from '../../base/errors.ts';
import { writeBlob } from '../../git/blobs.ts';
import { setEntries, withIndexOf, writeTree } from '../../git/index-file.ts';
import { type MergedTree, type PathEntry, pathsOf } from '../../git/trees.ts';
import type { Resolved } from '../../protocol/methods/landing.ts';
import type { Origin, Repository } from '../repository.ts';
import { planCorrections } from './corrections.ts';
import { remakeLockfile } from './lockfiles/remake.ts';
import { type Conflict, type Plan, planResolution, readSides } from './plan.ts';

const MAX_LOCKFILE_BYTES = 32 * 2 ** 20;

/** A merge, less the conflicts that needed no one. */
export interface Resolution extends MergedTree {
  resolved: Resolved[];
  /** A sentence for each lockfile that could not be made again. */
  failures: string[];
}

export interface ResolveOptions {
  /** Whose files are merged. A tool runs only on those that the user trusts. */
  origins: Origin[];
  /** Someone will resolve the rest. Otherwise any conflict that is left spoils the merge, and no tool runs in vain. */
  isPartial?: boolean;
  isRevert?: boolean;
}

/** That field of a result, which is left out where there were none. */
export function namingResolved(resolved: Resolved[] = []): { resolved?: Resolved[] } {
  return resolved.length > 0 ? { resolved } : {};
}

async function withEntries({ project, git }: Repository, tree: string, entries: PathEntry[]): Promise<string> {
  if (entries.length === 0) return tree;
  return withIndexOf(project, git, tree, async (scratch) => {
    await setEntries(scratch, entries);
    return writeTree(scratch);
  });
}

/** The merged tree with a plan's texts. Its lockfiles still have their markers. */
export async function writeTexts(repository: Repository, tree: string, { texts }: Plan): Promise<string> {
  const entries = await mapAsync(texts, async ({ path, mode, text }): Promise<PathEntry> => {
    return [path, { mode, id: await writeBlob(repository.git, Buffer.from(asBytes(text))) }];
  });
  return withEntries(repository, tree, entries);
}

async function remake(repository: Repository, tree: string, lockfile: Conflict, origins: Origin[]): Promise<PathEntry> {
  const { path, mode } = lockfile;
  const [texts] = await readSides(repository.git, [lockfile], MAX_LOCKFILE_BYTES);
  if (!texts) throw new Error('it is binary or too large');
  const requireTrusted = (): Promise<void> => repository.resolving.requireTrusted(origins);
  return [path, { mode, id: await remakeLockfile(repository, { path, texts, tree, requireTrusted }) }];
}

function describeFailure(path: string, error: unknown): string {
  const { code, message } = reportOf(error);
  if (code === 'untrusted') return `${message} To have ${path} made again, run "spinney trust" first.`;
  return `${path} could not be made again: ${message.split('\n', 1)[0]?.replace(/[.:]$/, '')}.`;
}

/** Resolves the conflicts that need no one. The same merge always gives the same tree. */
export async function resolveConflicts(
  repository: Repository,
  merged: MergedTree,
  { origins, isPartial, isRevert }: ResolveOptions,
): Promise<Resolution> {
  const plan = await planResolution(repository, merged, isRevert);
  if (plan.left.length > 0 && !isPartial)
    return { tree: merged.tree, conflicts: plan.left, resolved: [], failures: [] };
  if (!isRevert) plan.texts.push(...(await planCorrections(repository, merged)));
  const tree = await writeTexts(repository, merged.tree, plan);
  const [made, failures]: [PathEntry[], string[]] = [[], []];
  for (const lockfile of plan.lockfiles) {
    try {
      made.push(await remake(repository, tree, lockfile, origins));
    } catch (error) {
      repository.signal?.throwIfAborted();
      failures.push(describeFailure(lockfile.path, error));
    }
  }
  const done = [...plan.texts, ...plan.lockfiles.filter(({ path }) => made.some(([each]) => each === path))];
  const left = merged.conflicts?.filter((path) => !pathsOf(done).includes(path));
  return {
    tree: await withEntries(repository, tree, made),
    // Git can report a conflict that is in no one file.
    conflicts: left?.length === 0 && merged.conflicts?.length ? undefined : left,
    resolved: sortBy(done, ['path']).map(({ path, kind }) => ({ path, kind })),
    failures,
  };
}
