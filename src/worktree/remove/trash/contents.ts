import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../../base/project.ts';
import { StateFile } from '../../../base/state-file.ts';
import { type Removal, removal, worktreeRecord } from '../../store/records.ts';
import { trashFolder } from './paths.ts';

const entries = z.array(z.tuple([z.string(), z.object({ mode: z.string(), id: z.string() })])).default([]);

const schema = z.looseObject({
  /** Its journal entry, from which a lost one is rebuilt. */
  removal: removal.optional(),
  /** Where its branch stood. */
  tip: z.string().optional(),
  /** Its index is this commit's tree, changed by `staged`. */
  head: z.string().optional(),
  staged: entries,
  /** That cannot say it all, as of a conflict or a sparse checkout, so the index stays as a file. */
  keepsIndex: z.boolean().default(false),
  /** What its own commits changed, for when the history below them has been rewritten and collected. */
  committed: entries,
  /** How each path that it changed or keeps was before that, for the same case. */
  origins: entries,
  /** Set once files have been dropped: the tracked paths that were not. */
  apart: z.array(z.string()).optional(),
  /** Those of them that it had deleted. */
  deleted: z.array(z.string()).default([]),
  /** The dropped files have been written again, at this time. */
  expanded: worktreeRecord.shape.checkedOut,
});

/** What it takes to make a worktree in the trash whole again. */
export type Contents = z.infer<typeof schema>;

export function openContents(project: Project, entry: Pick<Removal, 'id'>): Promise<StateFile<Contents>> {
  return StateFile.open(join(trashFolder(project, entry), 'contents.json'), { version: 2, schema });
}
