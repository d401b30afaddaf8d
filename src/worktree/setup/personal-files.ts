import { join } from 'node:path';
import { difference, filterAsync } from 'es-toolkit';
import { exists } from '../../base/files.ts';
import { isAgentFile } from '../../base/known-agents.ts';
import type { Project } from '../../base/project.ts';
import { isEnvFile } from './copies.ts';
import { isLocalFile } from './plan.ts';

const ENV_TEMPLATE = /\.(example|sample|template|dist)$/;

interface PersonalFiles {
  /** The settings that the main checkout has too, and that setup would bring from there. */
  settings: string[];
  secrets: string[];
}

/** The untracked files of a checkout of the user's that are no session's work, though git does not ignore them. */
export async function personalAmong({ root }: Project, untracked: string[]): Promise<PersonalFiles> {
  const local = untracked.filter((file) => isLocalFile(file) || isAgentFile(file));
  const settings = await filterAsync(local, (file) => exists(join(root, file)));
  const secrets = difference(untracked, settings).filter((file) => isEnvFile(file) && !ENV_TEMPLATE.test(file));
  return { settings, secrets };
}
