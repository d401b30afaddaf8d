import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { difference, filterAsync, flatMapAsync } from 'es-toolkit';
import type { Environment } from '../../base/environment.ts';
import { exists, isWithin, listIfPresent, statIfPresent } from '../../base/files.ts';
import { AGENT_FILES, isAgentFile, isInstructions, REAL_FOLDERS } from '../../base/known-agents.ts';
import { plural } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { type Index, readIndex } from '../../git/index-file.ts';
import { listCheckouts } from '../../git/refs.ts';
import { readUntracked } from '../../git/snapshot/changes.ts';
import { checkOutUnpublished, type Gitlink, isUnpublished } from '../../git/submodules.ts';
import { filesIn } from '../../git/trees.ts';
import { relocator } from '../environment/relocate.ts';
import type { Repository } from '../repository.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { isEnvFile, makeCopies, toolConfigsAt } from './copies.ts';
import { detectInstalls } from './detect-installs.ts';
import { makeLinks } from './links.ts';
import { copyIgnored, filesToCopy, IncludeList } from './worktree-include.ts';

const CLAUDES_WORKTREES = '.claude/worktrees';

interface SetupSettings {
  envFiles: 'link' | 'copy' | 'none';
  worktreeDir: string;
  install: boolean;
  setupCommand?: string;
}

/** Something slow enough to be shown in the pane. */
export type Step =
  | { kind: 'copy'; label: string; run(signal: AbortSignal): Promise<string> }
  | {
      kind: 'install' | 'command';
      label: string;
      commands: string[][];
      cwd: string;
      env?: Environment;
      manager?: string;
    };

/** Those that the user has initialised in the main checkout. Doing so for others would change the shared config. */
async function submoduleSteps({ project, git }: Repository, worktree: Worktree, submodules: string[]): Promise<Step[]> {
  const paths = await filterAsync(submodules, async (path) => {
    const places = [join(project.root, path, '.git'), join(worktree.path, path, '.git'), join(worktree.path, path)];
    const [inMain, inWorktree, hasFolder] = await Promise.all(places.map(exists));
    return !!inMain && !!hasFolder && !inWorktree;
  });
  if (paths.length === 0 || !(await exists(join(worktree.path, '.gitmodules')))) return [];
  const commands = [['git', '--literal-pathspecs', 'submodule', 'update', '--init', '--recursive', '--', ...paths]];
  const steps: Step[] = [{ kind: 'command', label: 'Checking out submodules', commands, cwd: worktree.path }];
  const there = git.at(worktree.path);
  const unpublished: Gitlink[] = [];
  for (const path of paths) {
    const id = await there.idOf(`:0:${path}`);
    if (await isUnpublished(git.at(join(project.root, path)), id)) unpublished.push({ path, id });
  }
  const run = (): Promise<string> =>
    checkOutUnpublished(git, there, unpublished).then(() => `Copied ${plural(unpublished.length, 'submodule')}.`);
  const label = 'Copying submodules with unpushed commits from the main checkout';
  return unpublished.length > 0 ? [{ kind: 'copy', label, run }, ...steps] : steps;
}

/** Names alone are read in a fraction of the time. */
async function listTracked(git: Git): Promise<Pick<Index, 'paths' | 'submodules'>> {
  if (await exists(join(git.cwd, '.gitmodules'))) return readIndex(git);
  return { paths: await git.fields(['ls-files', '-z']), submodules: [] };
}

/** Does the quick part of a worktree's setup, and returns the rest. Doing it twice overwrites nothing. */
export async function planSetup(repository: Repository, worktree: Worktree, settings: SetupSettings): Promise<Step[]> {
  const { project, git } = repository;
  const hasSource = !isNonGit(worktree) && !project.bare;
  const [index, copying] = await Promise.all([
    isNonGit(worktree) ? undefined : listTracked(git.at(worktree.path)),
    hasSource ? linkAndCopyFiles(repository, worktree, settings) : [],
  ]);
  const steps = hasSource ? [...(await submoduleSteps(repository, worktree, index?.submodules ?? [])), ...copying] : [];
  if (settings.install) {
    // A worktree's venv is made from the same Python as the client's was.
    const { VIRTUAL_ENV } = repository.env;
    const python = VIRTUAL_ENV && (await realpath(join(VIRTUAL_ENV, 'bin/python3')).catch(() => undefined));
    for (const { manager, folder, env, ...install } of await detectInstalls(worktree.path, index?.paths)) {
      const commands = install.commands.map((words) =>
        python && words[0] === 'python3' ? words.with(0, python) : words,
      );
      const label = `Installing with ${manager}${folder && ` in ${folder}`}`;
      steps.push({ kind: 'install', label, manager, commands, env, cwd: join(worktree.path, folder) });
    }
  }
  const { setupCommand } = settings;
  if (setupCommand && worktree.pendingSetup === 'all') steps.push(commandStep(setupCommand, worktree));
  return steps;
}

/** Setup brings these even if git does not ignore them. */
export function isLocalFile(path: string): boolean {
  return basename(path) === '.envrc' || isInstructions(path) || toolConfigsAt(path).includes(path);
}

export function commandStep(setupCommand: string, { path }: Worktree): Step {
  return { kind: 'command', label: `Running ${setupCommand}`, commands: [['/bin/sh', '-c', setupCommand]], cwd: path };
}

/**
 * Gives a worktree the main checkout's files that git does not. The links and the small copies take no time, and are
 * made at once. If .worktreeinclude asks for more, the step returned copies that.
 */
async function linkAndCopyFiles(
  repository: Repository,
  worktree: Worktree,
  { envFiles, worktreeDir }: SetupSettings,
): Promise<Step[]> {
  const { project, git } = repository;
  const inMain = (path: string): string => join(project.root, path);
  const [changes, include] = await Promise.all([readUntracked(git), IncludeList.of(project.root)]);
  const ignored = changes.ignored.filter((entry) => !isWithin(inMain(entry), worktreeDir));
  const hasAgentFiles = (await filterAsync(AGENT_FILES, (path) => exists(inMain(path)))).length > 0;
  if (ignored.length + changes.untracked.length === 0 && !hasAgentFiles) return [];

  // What is untracked in a new folder of the user's is a part of their uncommitted work.
  const fitsIn = (path: string): Promise<boolean> => exists(join(worktree.path, dirname(path)));
  const local = [...ignored, ...(await filterAsync(changes.untracked.filter(isLocalFile), fitsIn))];

  const offLimits = [worktreeDir, ...(await listCheckouts(git)).slice(1).map(({ path }) => resolve(path))];
  const wanted = (path: string): boolean => !!include?.matches(path);
  const envs = local.filter((entry) => isEnvFile(entry) && (envFiles !== 'none' || wanted(entry)));
  // A password manager may serve one through a pipe, which cannot be copied, nor overwritten.
  const isPipe = async (path: string): Promise<boolean> =>
    !!(await stat(inMain(path)).catch(() => undefined))?.isFIFO();
  const linked = await filterAsync(envs, async (path) => (envFiles === 'link' && !wanted(path)) || isPipe(path));
  const configs = local.flatMap(toolConfigsAt).filter((path) => !include?.excludes(path));
  const copies = [...difference(envs, linked), ...configs];

  const entries = ignored.filter((entry) => include?.concerns(entry) && !copies.includes(entry));
  const relocate = relocator(repository, worktree);
  const plan = { from: project.root, to: worktree.path, entries, wanted, offLimits, relocate };
  const included: string[] = [];
  const amongAgentFiles = entries.filter((entry) =>
    AGENT_FILES.some((path) => isWithin(inMain(entry), inMain(path)) || isWithin(inMain(path), inMain(entry))),
  );
  for await (const { path } of filesToCopy(plan, amongAgentFiles)) included.push(path);
  const agentFiles = await missingAgentFiles(repository, worktree, offLimits, included);
  const nested = local.filter((path) => dirname(path) !== '.' && isInstructions(path) && !wanted(path));
  const isApart = (path: string): boolean => !agentFiles.some((link) => isWithin(path, link));
  await makeLinks(repository, worktree, [...agentFiles, ...[...nested, ...linked].filter(isApart)]);
  await makeCopies(repository, worktree, copies.filter(isApart));
  const run = async (signal: AbortSignal): Promise<string> =>
    `Copied ${plural(await copyIgnored(repository, worktree, plan, signal), 'file')}.`;
  return entries.length > 0 ? [{ kind: 'copy', label: 'Copying ignored files from the main checkout', run }] : [];
}

/**
 * The main checkout's agent files that a worktree lacks and will not get as `copied`. Of a folder that it has a part
 * of, or that holds checkouts, the other entries.
 */
async function missingAgentFiles(
  { project, git }: Repository,
  worktree: Worktree,
  checkouts: string[],
  copied: string[],
): Promise<string[]> {
  const tracked = await filesIn(git.at(worktree.path).about(AGENT_FILES), 'HEAD');
  const offLimits = [join(project.root, CLAUDES_WORKTREES), ...checkouts];
  const visit = async (path: string): Promise<string[]> => {
    const source = join(project.root, path);
    const [theirs, ours] = await Promise.all([statIfPresent(source), statIfPresent(join(worktree.path, path))]);
    if (!theirs || !isAgentFile(path) || offLimits.includes(source)) return [];
    if (tracked.includes(path) || copied.includes(path)) return [];
    const entries = theirs.isDirectory() || REAL_FOLDERS.includes(path) ? await listIfPresent(source) : [];
    const holdsCheckout = entries.some((name) => offLimits.some((other) => isWithin(other, join(source, name))));
    const isPartlyOurs = ours !== undefined || [...tracked, ...copied].some((file) => file.startsWith(`${path}/`));
    if (!isPartlyOurs && !holdsCheckout && !REAL_FOLDERS.includes(path)) return [path];
    if (ours && !ours.isDirectory()) return [];
    return flatMapAsync(entries, (name) => visit(`${path}/${name}`));
  };
  return flatMapAsync(AGENT_FILES, visit);
}
