import { stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { filterAsync } from 'es-toolkit';
import { exists, isWithin } from '../../base/files.ts';
import { AGENT_FILES, isInstructions } from '../../base/known-agents.ts';
import { plural } from '../../base/text.ts';
import { listCheckouts } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { relocator } from '../environment/relocate.ts';
import type { Repository } from '../repository.ts';
import type { Worktree } from '../store/records.ts';
import { makeCopies } from './copies.ts';
import { makeLinks, missingAgentFiles } from './links.ts';
import { isEnvFile, toolConfigsAt } from './local-files.ts';
import { copyIgnored, filesToCopy, IncludeList } from './worktree-include.ts';

export interface FileSettings {
  envFiles: 'link' | 'copy' | 'none';
  worktreeDir: string;
}

/**
 * Gives a worktree the main checkout's files that git does not. The links and the small copies take no time, and are
 * made at once. If .worktreeinclude asks for more, the function returned copies that, and says how it went.
 */
export async function linkAndCopyFiles(
  repository: Repository,
  worktree: Worktree,
  { envFiles, worktreeDir }: FileSettings,
): Promise<((signal: AbortSignal) => Promise<string>) | undefined> {
  const { project, git } = repository;
  const inMain = (path: string): string => join(project.root, path);
  const [changes, include] = await Promise.all([readChanges(git, true), IncludeList.of(project.root)]);
  const ignored = changes.ignored.filter((entry) => !isWithin(inMain(entry), worktreeDir));
  const hasAgentFiles = (await filterAsync(AGENT_FILES, (path) => exists(inMain(path)))).length > 0;
  if (ignored.length + changes.untracked.length === 0 && !hasAgentFiles) return undefined;

  // What is untracked in a new folder of the user's is a part of their uncommitted work.
  const fitsIn = (path: string): Promise<boolean> => exists(join(worktree.path, dirname(path)));
  const isLocal = (path: string): boolean =>
    basename(path) === '.envrc' || isInstructions(path) || toolConfigsAt(path).includes(path);
  const untracked = await filterAsync(changes.untracked.filter(isLocal), fitsIn);
  const local = [...ignored, ...untracked];

  const checkouts = await listCheckouts(git);
  const offLimits = [worktreeDir, ...checkouts.slice(1).map(({ path }) => resolve(path))];
  const wanted = (path: string): boolean => !!include?.matches(path);
  const envs = local.filter((entry) => isEnvFile(entry) && (envFiles !== 'none' || wanted(entry)));
  // A password manager may serve one through a pipe, which cannot be copied, nor overwritten.
  const isPipe = async (path: string): Promise<boolean> =>
    !!(await stat(inMain(path)).catch(() => undefined))?.isFIFO();
  const linked = await filterAsync(envs, async (path) => (envFiles === 'link' && !wanted(path)) || isPipe(path));
  const configs = local.flatMap(toolConfigsAt).filter((path) => !include?.excludes(path));
  const copies = [...envs.filter((path) => !linked.includes(path)), ...configs];

  const entries = ignored.filter((entry) => include?.concerns(entry) && !copies.includes(entry));
  const relocate = relocator(repository, worktree);
  const plan = { from: project.root, to: worktree.path, entries, wanted, offLimits, relocate };
  const included: string[] = [];
  const amongAgentFiles = entries.filter((entry) => AGENT_FILES.includes(entry.split('/')[0] ?? ''));
  for await (const { path } of filesToCopy({ ...plan, entries: amongAgentFiles })) included.push(path);
  const agentFiles = await missingAgentFiles(repository, worktree, offLimits, included);
  const nested = local.filter((path) => dirname(path) !== '.' && isInstructions(path) && !wanted(path));
  const isApart = (path: string): boolean => !agentFiles.some((link) => isWithin(path, link));
  await makeLinks(repository, worktree, [...agentFiles, ...[...nested, ...linked].filter(isApart)]);
  await makeCopies(repository, worktree, copies.filter(isApart));
  return entries.length > 0
    ? async (signal) => `Copied ${plural(await copyIgnored(repository, worktree, plan, signal), 'file')}.`
    : undefined;
}
