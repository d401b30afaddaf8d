import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readIfPresent } from '../../base/files.ts';
import { ownConfigFile } from '../environment/git-config.ts';
import { splitFields } from '../git.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { namesWorktree, wasAsked } from './blame.ts';

/** The git command that writes each of these sections itself, where bin/git-shim cannot redirect it. */
const WRITERS: Record<string, string> = {
  remote: 'remote',
  submodule: 'submodule',
  filter: 'lfs',
  lfs: 'lfs',
  maintenance: 'maintenance',
};

export interface ConfigState {
  text: string;
  atMs: number;
}

export async function readSharedConfig({ project }: Repository): Promise<ConfigState> {
  return { atMs: Date.now(), text: (await readIfPresent(join(project.commonDir, 'config'))) ?? '' };
}

async function valuesIn({ git }: Repository, { text }: ConfigState): Promise<Map<string, string[]>> {
  const values = new Map<string, string[]>();
  for (const entry of splitFields(await git.run(['config', '--file=-', '--list', '-z'], { input: text }))) {
    const [key = '', ...lines] = entry.split('\n');
    values.set(key, [...(values.get(key) ?? []), lines.length > 0 ? lines.join('\n') : 'true']);
  }
  return values;
}

/** Moves what setup has written to the shared config into the config of the worktrees that are being set up. */
export async function keepConfig(repository: Repository, before: ConfigState, worktrees: Worktree[]): Promise<void> {
  const { project, git } = repository;
  const now = await readSharedConfig(repository);
  if (now.text === before.text) return;
  const set = async (file: string, key: string, values: string[]): Promise<void> => {
    const [first, ...rest] = values;
    // It fails where there is nothing to unset.
    if (first === undefined) await git.attempt(['config', '--file', file, '--unset-all', '--', key]);
    else await git.run(['config', '--file', file, '--replace-all', '--', key, first]);
    for (const value of rest) await git.run(['config', '--file', file, '--add', '--', key, value]);
  };
  const [was, is] = await Promise.all([valuesIn(repository, before), valuesIn(repository, now)]);
  for (const key of new Set([...was.keys(), ...is.keys()])) {
    const [old = [], fresh = []] = [was.get(key), is.get(key)];
    if (isDeepStrictEqual(old, fresh)) continue;
    const writer = WRITERS[key.split('.')[0] ?? ''];
    const isSetups =
      (writer && (await wasAsked(repository, writer, before.atMs))) || (await namesWorktree(repository, fresh.join()));
    if (!isSetups) continue;
    const added = fresh.filter((value) => !old.includes(value));
    for (const worktree of worktrees) await set(ownConfigFile(project, worktree), key, added);
    await set(join(project.commonDir, 'config'), key, old);
  }
}
