// A throwaway copy of a merge's files, in which a package manager can run.

import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { attempt, intersection, union } from 'es-toolkit';
import { type Environment, OF_THE_ACTIVE_VENV, omitVariables, unbound } from '../../../base/environment.ts';
import { foldersOf, listIfPresent, readIfPresent, statIfPresent } from '../../../base/files.ts';
import { newId } from '../../../base/ids.ts';
import { sharedStateDir } from '../../../base/user-folders.ts';
import { NO_SIDE_EFFECTS, withIndexOf } from '../../../git/index-file.ts';
import { filesIn } from '../../../git/trees.ts';
import { deleteTree } from '../../../os/bulk-files.ts';
import { type RunResult, run } from '../../../os/run.ts';
import type { Repository } from '../../repository.ts';
import { MANAGER_CONFIGS } from '../../setup/package-managers.ts';
import type { Manager } from './manager.ts';
import { configAt } from './managers.ts';

export const TOOL_TIMEOUT_MINUTES = 3;
/** An older one was left by a server that was killed. */
const WORKSHOP_LIFE_MS = 60 * 60 * 1000;

/** The user's shell may be set up for one checkout, or for a run of npm. */
const OF_ANOTHER_PROJECT =
  /^(npm_config_(local_prefix|workspaces?)|UV_(PROJECT|WORKING_DIR\w*)|INIT_CWD|PROJECT_CWD)$/i;

function environmentFor({ variables }: Manager, env: NodeJS.ProcessEnv): Environment {
  const ours = Object.keys(variables).map((name) => name.toLowerCase());
  const users = omitVariables(
    unbound(env),
    (name) => OF_ANOTHER_PROJECT.test(name) || OF_THE_ACTIVE_VENV.test(name) || ours.includes(name.toLowerCase()),
  );
  // A relative folder would be one of the project's.
  const PATH = (env.PATH ?? '').split(delimiter).filter(isAbsolute).join(delimiter);
  return { ...users, PATH, NO_COLOR: '1', GIT_TERMINAL_PROMPT: '0', ...variables };
}

async function deleteLeftovers(parent: string): Promise<void> {
  for (const name of await listIfPresent(parent)) {
    const stats = await statIfPresent(join(parent, name));
    if (stats && Date.now() - stats.mtimeMs > WORKSHOP_LIFE_MS) await deleteTree(join(parent, name));
  }
}

async function checkOut({ project, git, signal }: Repository, tree: string, top: string): Promise<void> {
  await mkdir(top, { recursive: true, mode: 0o700 });
  const there = git.at(top).with({ GIT_DIR: project.commonDir, GIT_WORK_TREE: top, GIT_LFS_SKIP_SMUDGE: '1' });
  // Through a link, the tool or we could write anywhere.
  const settings = [...NO_SIDE_EFFECTS, '-c', 'core.symlinks=false', '-c', 'core.fsmonitor=false'];
  await withIndexOf(project, there, tree, (scratch) =>
    scratch.run([...settings, 'checkout-index', '--all'], { signal }),
  );
}

/** Takes out of the tool's settings whatever would run the project's code. */
async function writeConfigs({ project, git }: Repository, { tree, path, manager }: Job, top: string): Promise<void> {
  const names = Object.keys(manager.configs);
  const above = (wanted: string[]): string[] =>
    ['.', ...foldersOf(path)].flatMap((folder) => wanted.map((name) => join(folder, name)));
  const tracked = (await filesIn(git, tree)).filter((file) => configAt(manager, file));
  // Those that are kept out of git, as for a registry's token, come from the main checkout.
  for (const file of union(tracked, above(intersection(names, MANAGER_CONFIGS)))) {
    const text = await readIfPresent(join(tracked.includes(file) ? top : project.root, file));
    const disarm = manager.configs[configAt(manager, file) ?? ''];
    if (text === undefined || !disarm) continue;
    const [failure, safe] = attempt(() => disarm(text.replace(/^\uFEFF/, '')));
    // One elsewhere may be a template or a test's.
    if (failure && above(names).includes(file)) throw new Error(`${file} cannot be read`);
    await mkdir(dirname(join(top, file)), { recursive: true });
    await writeFile(join(top, file), safe ?? '');
  }
  // uv would run the Python of one that is committed.
  await deleteTree(join(top, dirname(path), '.venv'));
}

/** One lockfile to make, and the merged tree that has its manifests. */
export interface Job {
  tree: string;
  path: string;
  manager: Manager;
}

export interface Workshop {
  /** The names of those beside the lockfile. */
  files: string[];
  run(args: string[]): Promise<RunResult>;
  write(lockfile: string): Promise<void>;
  read(): Promise<string>;
}

/** It lies outside the project, since the tools search the folders above for a workspace. */
export async function inWorkshop<T>(
  repository: Repository,
  job: Job,
  use: (workshop: Workshop) => Promise<T>,
): Promise<T> {
  const { project, signal } = repository;
  const parent = join(sharedStateDir(repository.env), 'lockfiles');
  // npm calls a package that has no name after its folder.
  const top = join(parent, newId(), basename(project.root));
  const [lockfile, env] = [join(top, job.path), environmentFor(job.manager, repository.env)];
  const options = { cwd: dirname(lockfile), env, signal, detached: true, timeoutMs: TOOL_TIMEOUT_MINUTES * 60_000 };
  await deleteLeftovers(parent);
  try {
    await checkOut(repository, job.tree, top);
    await writeConfigs(repository, job, top);
    return await use({
      files: await listIfPresent(options.cwd),
      run: (args) => run([job.manager.program, ...args], options),
      write: (text) => writeFile(lockfile, text),
      read: () => readFile(lockfile, 'utf8'),
    });
  } finally {
    await deleteTree(dirname(top));
  }
}
