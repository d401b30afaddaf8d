import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';

const moveRecord = z.looseObject({
  target: z.string(),
  expected: z.string().optional(),
  commit: z.string(),
  isBack: z.boolean(),
  /** The files that it is to write in the target's checkout. */
  files: z.array(z.tuple([z.string(), z.string()])),
});

/** The move of a target that git is making, kept on disk in case the server is killed. There is one at a time. */
export type MoveRecord = z.infer<typeof moveRecord>;

const format = { version: 1, schema: z.looseObject({ move: moveRecord.optional() }) };

function pathIn({ stateDir }: Project): string {
  return join(stateDir, 'move.json');
}

export async function recordedMove(project: Project): Promise<MoveRecord | undefined> {
  return (await StateFile.open(pathIn(project), format)).data.move;
}

export async function recordMove(project: Project, move: MoveRecord): Promise<void> {
  const file = await StateFile.open(pathIn(project), format);
  file.data.move = move;
  await file.save();
}

export function forgetMove(project: Project): Promise<void> {
  return rm(pathIn(project), { force: true });
}
