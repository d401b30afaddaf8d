import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readIfPresent } from '../../base/files.ts';
import { ownConfigFile } from '../environment/git-config.ts';
import { splitFields } from '../git.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { useOfWorktree } from './blame.ts';
import { tracedCommands } from './setup-trace.ts';

/** What `git remote`, `git submodule` and `git maintenance` are told when they write the section of their own name. */
const WRITING_VERB = /^(add|set-.*|remove|rm|rename|(--|de)?init|sync|register|start)$/;
/** Git adds up the values of these, so a worktree's own could not replace the shared one. */
const ADDS_UP = /^remote\..*\.(url|pushurl)$/;

export async function readSharedConfig({ project }: Repository): Promise<string> {
  return (await readIfPresent(join(project.commonDir, 'config'))) ?? '';
}

async function valuesIn({ git }: Repository, text: string): Promise<Map<string, string[]>> {
  const values = new Map<string, string[]>();
  for (const entry of splitFields(await git.run(['config', '--file=-', '--list', '-z'], { input: text }))) {
    const [key = '', ...lines] = entry.split('\n');
    values.set(key, [...(values.get(key) ?? []), lines.length > 0 ? lines.join('\n') : 'true']);
  }
  return values;
}

/** Whether a git command would have left a key with these values. */
function writes(argv: string[], key: string, values: string[]): boolean {
  const [section = '', ...rest] = key.split('.');
  const words = argv.map((word) => word.toLowerCase());
  if (!words.includes('config')) {
    const isAboutIt =
      [section, `${section}--helper`].some((name) => words.includes(name)) &&
      (section !== 'remote' || argv.includes(rest.slice(0, -1).join('.')));
    return isAboutIt && argv.some((word) => WRITING_VERB.test(word));
  }
  const at = words.findIndex((word) => `${key.toLowerCase()}.`.startsWith(`${word}.`));
  const removes = words.some((word) => /^(--)?(unset|re\w+-section)/.test(word));
  return at !== -1 && (removes || (values.length > 0 && at + 1 < argv.length));
}

/** Moves what setup has written to the shared config into the config of the worktrees that are being set up. */
export async function keepConfig(repository: Repository, before: string, worktrees: Worktree[]): Promise<void> {
  const { project, git } = repository;
  const now = await readSharedConfig(repository);
  if (now === before) return;
  const set = async (file: string, key: string, values: string[]): Promise<void> => {
    const [first, ...rest] = values;
    // It fails where there is nothing to unset.
    if (first === undefined) await git.attempt(['config', '--file', file, '--unset-all', '--', key]);
    else await git.run(['config', '--file', file, '--replace-all', '--', key, first]);
    for (const value of rest) await git.run(['config', '--file', file, '--add', '--', key, value]);
  };
  const [was, is] = await Promise.all([valuesIn(repository, before), valuesIn(repository, now)]);
  const commands = await tracedCommands(
    project,
    worktrees.map(({ path }) => path),
  );
  for (const key of new Set([...was.keys(), ...is.keys()])) {
    const [old = [], fresh = []] = [was.get(key), is.get(key)];
    if (isDeepStrictEqual(old, fresh)) continue;
    const isSetups =
      commands.some((argv) => writes(argv, key, fresh)) || (await useOfWorktree(repository, fresh.join()));
    if (!isSetups) continue;
    const added = old.length > 0 && ADDS_UP.test(key) ? [] : fresh.filter((value) => !old.includes(value));
    for (const worktree of worktrees) await set(ownConfigFile(project, worktree), key, added);
    await set(join(project.commonDir, 'config'), key, old);
  }
}
