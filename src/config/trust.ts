import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { SpinneyError } from '../base/errors.ts';
import type { Project } from '../base/project.ts';
import { StateFile } from '../base/state-file.ts';
import { projectSettingsPath, type Settings } from './settings.ts';

const schema = z.looseObject({ approved: z.record(z.string(), z.unknown()).default({}) });

function open(project: Project): Promise<StateFile<z.infer<typeof schema>>> {
  return StateFile.open(join(project.stateDir, 'trust.json'), { version: 1, schema });
}

/** All that an approval would cover, a line to each setting. */
export function describeTrust({ needsTrust }: Settings): string[] {
  return Object.entries(needsTrust).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
}

/** project.json arrives with a clone or a pull, so what it runs needs approval, and again after each change. */
export async function requireTrust(
  project: Project,
  settings: Settings,
  key: keyof Settings['needsTrust'],
): Promise<void> {
  const wanted = settings.needsTrust[key];
  if (wanted === undefined || isDeepStrictEqual((await open(project)).data.approved[key], wanted)) return;
  throw new SpinneyError(
    'untrusted',
    `"${key}" in ${projectSettingsPath(project)} runs a program, and you have not approved that.`,
    'If you trust it, run: spinney trust',
    describeTrust(settings),
  );
}

export async function approve(project: Project, settings: Settings): Promise<void> {
  const file = await open(project);
  file.data.approved = settings.needsTrust;
  await file.save();
}
