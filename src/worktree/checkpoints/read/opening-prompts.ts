import { join } from 'node:path';
import { readIfPresent } from '../../../base/files.ts';
import { checkpointsFolder } from '../../../base/project.ts';
import { parseOrNothing } from '../../../base/state-file.ts';
import type { Repository } from '../../repository.ts';
import type { Worktree } from '../../store/records.ts';
import { lineTo, listFormat } from '../list.ts';

/** The prompt of the first turn after a time that changed files, and then those that led up to it, the latest first. */
export async function openingPrompts({ project }: Repository, { id }: Worktree, after = ''): Promise<string[]> {
  const text = await readIfPresent(join(checkpointsFolder(project), id, 'list.json'));
  const { data: list } = listFormat.schema.safeParse(parseOrNothing(text ?? ''));
  if (!list) return [];
  const ended = lineTo(list, list.current).flatMap(({ start, manifest, from }) =>
    start ? { ...start, hasChanged: manifest !== from } : [],
  );
  const open = list.open.map((start) => ({ ...start, hasChanged: true }));
  const turns = [...ended.reverse(), ...open].filter(({ time }) => time > after);
  const opening = turns.slice(0, turns.findIndex(({ hasChanged }) => hasChanged) + 1);
  return opening.flatMap(({ prompt }) => prompt ?? []).reverse();
}
