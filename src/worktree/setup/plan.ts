import { join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { exists } from '../../base/files.ts';
import { plural } from '../../base/text.ts';
import { readIndex } from '../../git/index-file.ts';
import { checkOutUnpublished, type Gitlink, isUnpublished } from '../../git/submodules.ts';
import { basePython } from '../environment/python.ts';
import type { Repository } from '../repository.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { detectInstalls } from './detect-installs.ts';
import { type FileSettings, linkAndCopyFiles } from './link-and-copy.ts';

interface SetupSettings extends FileSettings {
  install: boolean;
  setupCommand?: string;
}

/** Something slow enough to be shown in the pane. */
export type Step =
  | { kind: 'copy'; label: string; run(signal: AbortSignal): Promise<string> }
  | { kind: 'install' | 'command'; label: string; commands: string[][]; cwd: string; env?: Environment };

/** Those that the user has initialised in the main checkout. Doing so for others would change the shared config. */
async function submoduleSteps({ project, git }: Repository, worktree: Worktree, submodules: string[]): Promise<Step[]> {
  const paths: string[] = [];
  for (const path of submodules) {
    const [inMain, inWorktree, hasFolder] = await Promise.all(
      [join(project.root, path, '.git'), join(worktree.path, path, '.git'), join(worktree.path, path)].map(exists),
    );
    if (inMain && hasFolder && !inWorktree) paths.push(path);
  }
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

/** Does the quick part of a worktree's setup, and returns the rest. Doing it twice overwrites nothing. */
export async function planSetup(repository: Repository, worktree: Worktree, settings: SetupSettings): Promise<Step[]> {
  const { project, git } = repository;
  const hasSource = !isNonGit(worktree) && !project.bare;
  const [index, copy] = await Promise.all([
    isNonGit(worktree) ? undefined : readIndex(git.at(worktree.path)),
    hasSource ? linkAndCopyFiles(repository, worktree, settings) : undefined,
  ]);
  const steps = hasSource ? await submoduleSteps(repository, worktree, index?.submodules ?? []) : [];
  if (copy) steps.push({ kind: 'copy', label: 'Copying ignored files from the main checkout', run: copy });
  if (settings.install) {
    const python = await basePython(repository.env);
    for (const { manager, folder, env, ...install } of await detectInstalls(worktree.path, index?.paths)) {
      const commands = install.commands.map(([program = '', ...args]) => [
        (program === 'python3' && python) || program,
        ...args,
      ]);
      const label = `Installing with ${manager}${folder && ` in ${folder}`}`;
      steps.push({ kind: 'install', label, commands, env, cwd: join(worktree.path, folder) });
    }
  }
  const { setupCommand } = settings;
  if (setupCommand && worktree.pendingSetup === 'all') steps.push(commandStep(setupCommand, worktree));
  return steps;
}

export function commandStep(setupCommand: string, { path }: Worktree): Step {
  return { kind: 'command', label: `Running ${setupCommand}`, commands: [['/bin/sh', '-c', setupCommand]], cwd: path };
}
