// Decides which of a merge's conflicts need no one. It runs no tool and writes nothing, so the forecast can ask too.

import { basename } from 'node:path';
import { chunk, mapValues } from 'es-toolkit';
import { fromBytes } from '../../base/bytes.ts';
import { readBlobs } from '../../git/blobs.ts';
import { type Git, nulInput } from '../../git/git.ts';
import { withIndexOf } from '../../git/index-file.ts';
import type { Entry, MergedTree, Stages } from '../../git/trees.ts';
import type { Resolved } from '../../protocol/methods/landing.ts';
import type { Repository } from '../repository.ts';
import { mergeChangelog, revertChangelog } from './changelog.ts';
import { isChangelog } from './changelog-blocks.ts';
import { mergeDependencies, revertDependencies } from './dependencies.ts';
import { isMadeFrom, managerOf } from './lockfiles/managers.ts';
import { asSaved, type Sides } from './sides.ts';

export const MAX_TEXT_BYTES = 4 * 2 ** 20;

/** A conflict between plain files, of a kind that we know. */
export interface Conflict extends Resolved {
  mode: string;
  stages: Stages;
}

export interface Plan {
  texts: (Conflict & { text: string })[];
  lockfiles: Conflict[];
  /** The conflicts that are left for someone. */
  left: string[];
}

export function kindOf(path: string): Resolved['kind'] | undefined {
  if (managerOf(path)) return 'lockfile';
  if (basename(path) === 'package.json') return 'dependencies';
  return isChangelog(path) ? 'changelog' : undefined;
}

function conflictAt(path: string, stages: Stages | undefined): Conflict[] {
  const [kind, mode] = [kindOf(path), stages?.ours?.mode];
  // A deletion, a link, or a change of mode is more than an addition.
  const isPlain = mode?.startsWith('100') && stages?.theirs?.mode === mode && (stages.base?.mode ?? mode) === mode;
  return kind && mode && stages && isPlain ? [{ path, kind, mode, stages }] : [];
}

/** Those for which the user has chosen no way of merging. One that they have chosen has had its say. */
async function withoutDrivers({ project, git }: Repository, tree: string, all: Conflict[]): Promise<Conflict[]> {
  const ask = (asked: Git, ...options: string[]): Promise<string> =>
    asked.run(['check-attr', ...options, '-z', '--stdin', 'merge'], nulInput(all.map(({ path }) => path)));
  const [answer, fallback] = await Promise.all([
    project.bare ? withIndexOf(project, git, tree, (scratch) => ask(scratch, '--cached')) : ask(git),
    git.ask(['config', 'merge.default']),
  ]);
  const drivers = chunk(answer.split('\0'), 3).map(([, , value]) => (value === 'unspecified' ? fallback : value));
  return all.filter((_, at) => ['set', 'text'].includes(drivers[at] ?? 'text'));
}

/** The three texts of each, unless one is binary or too large. A file that both sides made has an empty base. */
export async function readSides(git: Git, all: Conflict[], maxBytes: number): Promise<(Sides | undefined)[]> {
  const ids = all.flatMap(({ stages }) => Object.values(stages).map(({ id }) => id));
  const blobs = await readBlobs(git, ids, maxBytes);
  const bytesOf = (entry?: Entry): Buffer | undefined => (entry ? blobs.get(entry.id) : Buffer.alloc(0));
  return all.map(({ stages }) => {
    const [base, ours, theirs] = [stages.base, stages.ours, stages.theirs].map(bytesOf);
    if (!base || !ours || !theirs || [base, ours, theirs].some((bytes) => bytes.includes(0))) return undefined;
    return mapValues({ base, ours, theirs }, fromBytes);
  });
}

function mergeText({ path, kind }: Conflict, texts: Sides, isRevert: boolean): string | undefined {
  const { plain, save } = asSaved(texts);
  const merged =
    kind === 'changelog'
      ? (isRevert ? revertChangelog : mergeChangelog)(path, plain)
      : (isRevert ? revertDependencies : mergeDependencies)(plain);
  return merged === undefined ? undefined : save(merged);
}

/** With no conflict in a file that we know, it runs no git command. In a revert, `theirs` takes additions out. */
export async function planResolution(repository: Repository, merged: MergedTree, isRevert = false): Promise<Plan> {
  const { tree, conflicts = [], stages } = merged;
  const known = conflicts.flatMap((path) => conflictAt(path, stages?.get(path)));
  if (known.length === 0 || !(await repository.resolving.isOn())) return { texts: [], lockfiles: [], left: conflicts };
  const open = await withoutDrivers(repository, tree, known);
  const written = open.filter(({ kind }) => kind !== 'lockfile');
  const sides = await readSides(repository.git, written, MAX_TEXT_BYTES);
  const texts = written.flatMap((conflict, at) => {
    const text = sides[at] && mergeText(conflict, sides[at], isRevert);
    return text === undefined ? [] : { ...conflict, text };
  });
  const rest = conflicts.filter((path) => !texts.some((each) => each.path === path));
  const lockfiles = open.filter(
    ({ path, kind }) => kind === 'lockfile' && !rest.some((each) => isMadeFrom(path, each)),
  );
  return { texts, lockfiles, left: rest.filter((path) => !lockfiles.some((each) => each.path === path)) };
}
