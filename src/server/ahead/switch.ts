import { join } from 'node:path';
import * as z from 'zod';
import type { Project } from '../../base/project.ts';
import { StateFile } from '../../base/state-file.ts';
import type { Settings } from '../../config/settings.ts';
import { isApproved } from '../../config/trust.ts';

/** What the user last chose with the key, and what the setting was then. */
const schema = z.looseObject({ chosen: z.object({ isOn: z.boolean(), setting: z.boolean().optional() }).optional() });

function open({ stateDir }: Project): Promise<StateFile<z.infer<typeof schema>>> {
  return StateFile.open(join(stateDir, 'check-ahead.json'), { version: 1, schema });
}

/** `unapproved` if it is project.json that turns it on, and the user has yet to agree. */
export type Position = 'on' | 'off' | 'unapproved';

/** The key's choice holds until the setting is changed. */
export async function positionOf(project: Project, settings: Settings): Promise<Position> {
  const { checkAhead, checkCommand } = settings;
  if (!checkCommand) return 'off';
  const file = await open(project);
  const { chosen } = file.data;
  if (chosen && chosen.setting === checkAhead) return chosen.isOn ? 'on' : 'off';
  file.data.chosen = undefined;
  if (chosen) await file.save();
  if (!checkAhead) return 'off';
  return (await isApproved(project, settings, 'checkAhead')) ? 'on' : 'unapproved';
}

export async function choose(project: Project, { checkAhead: setting }: Settings, isOn: boolean): Promise<void> {
  const file = await open(project);
  file.data.chosen = { isOn, setting };
  await file.save();
}
