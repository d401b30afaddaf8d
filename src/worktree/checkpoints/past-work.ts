// A worktree's work as it was at each turn, in a form that can be merged.

import { writeInternalCommit } from '../../git/commits.ts';
import { setEntries, withIndexOf, writeTree } from '../../git/index-file.ts';
import { trackedNonWork } from '../../git/snapshot/sandbox-placeholders.ts';
import { absentEntries, lackedBy } from '../../git/trees.ts';
import type { Repository } from '../repository.ts';
import { broughtTo } from '../setup/links.ts';
import { type List, lineTo, type TurnStart } from './list.ts';
import type { Timeline } from './timeline.ts';

/** A state of the files, and what led to it. */
export interface Stage {
  /** Unset for the files as they are now. */
  manifest?: string;
  /** Null for changes that were made in no turn. */
  turn: number | null;
  prompt: string | null;
  time: string;
}

/** The states before and after each turn that has not been dropped, the oldest first, and then the present one. */
export function stagesIn(list: List, now: string): Stage[] {
  const inNoTurn = (manifest: string, time: string): Stage => ({ manifest, turn: null, prompt: null, time });
  const turns = lineTo(list, list.current).filter(({ turn }) => turn);
  const ended = turns
    .reverse()
    .flatMap(({ from, manifest, turn, start, time }): Stage[] => [
      inNoTurn(from, start?.time ?? time),
      { manifest, turn, prompt: start?.prompt ?? null, time },
    ]);
  const open: TurnStart | undefined = list.open.at(-1);
  const before = list.checkpoints.find(({ id }) => id === open?.before);
  const stages = [...ended, ...(open && before ? [inNoTurn(before.manifest, open.time)] : [])];
  const changed = stages.filter(({ manifest }, at) => manifest !== stages[at - 1]?.manifest);
  return [...changed, { turn: open?.turn ?? null, prompt: open?.prompt ?? null, time: now }];
}

/** Commits a manifest's work on top of the HEAD that it had, as a review would have shown it. No ref points there. */
export function commitManifest(
  { project }: Repository,
  { storage, worktree }: Timeline,
  id: string,
): Promise<{ head: string; tree: string; tip: string }> {
  return storage.withObjects(async (store) => {
    const { git: state, changes } = await storage.load(id);
    const { head } = state;
    const git = store.git.at(worktree.path);
    const tree = await withIndexOf(project, git, head, async (index) => {
      await setEntries(
        index,
        changes.map(({ path, after }) => [path, after]),
      );
      // A check could write through a link to the main checkout that had been committed.
      const nonWork = await trackedNonWork(index, (await broughtTo(worktree)).borrowed);
      await setEntries(index, absentEntries(await lackedBy(git, worktree.base, nonWork), head));
      return writeTree(index);
    });
    const tip = await writeInternalCommit(git, { tree, parents: [head], message: `Earlier work of ${worktree.name}` });
    await storage.copyToRepository(git, [tip]);
    return { head, tree, tip };
  });
}
