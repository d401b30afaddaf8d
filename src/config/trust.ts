import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Project } from '../base/project.ts';
import { StateFile } from '../base/state-file.ts';
import type { Settings } from './settings.ts';

const schema = z.looseObject({ approved: z.record(z.string(), z.unknown()).default({}) });

function open(project: Project): Promise<StateFile<z.infer<typeof schema>>> {
  return StateFile.open(join(project.stateDir, 'trust.json'), { version: 1, schema });
}

/** project.json arrives with a clone or a pull, so what it runs needs approval, and again after each change. */
export async function isTrusted(
  project: Project,
  settings: Settings,
  key: keyof Settings['needsTrust'],
): Promise<boolean> {
  return isDeepStrictEqual((await open(project)).data.approved[key], settings.needsTrust[key]);
}

export async function approve(project: Project, settings: Settings): Promise<void> {
  const file = await open(project);
  file.data.approved = settings.needsTrust;
  await file.save();
}
