import { mkdir, readFile, readlink, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { copyTree, exists, listIfPresent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import type { Project } from '../../base/project.ts';
import type { Repository } from '../repository.ts';
import { backUp } from './backups.ts';
import { forgetAsking, namesWorktree, wasAsked } from './blame.ts';

/** An installer writes its hook within this long of asking git where. */
const ASKED_WITHIN_MS = 5000;
/** It would fail if its file were taken away between the write and the chmod. */
const FINISHING_MS = 200;

interface Hook {
  /** Its content, or where it links to. */
  text: string;
  mode: number;
  changedAtMs: number;
}

export function hooksFolder({ commonDir }: Project): string {
  return join(commonDir, 'hooks');
}

async function readHooks(folder: string): Promise<Map<string, Hook>> {
  const hooks = new Map<string, Hook>();
  for (const name of (await listIfPresent(folder)).filter((each) => !each.endsWith('.sample'))) {
    const path = join(folder, name);
    const stats = await statIfPresent(path);
    const reading = stats?.isSymbolicLink() ? readlink(path) : stats?.isFile() ? readFile(path, 'utf8') : undefined;
    const text = await reading?.catch(() => undefined);
    if (stats && text !== undefined) hooks.set(name, { text, mode: stats.mode, changedAtMs: stats.ctimeMs });
  }
  return hooks;
}

/** Makes one folder's entry like another's, which may be absent. */
async function mirror(from: string, to: string, name: string): Promise<void> {
  if (!(await exists(join(from, name)))) return rm(join(to, name), { force: true });
  const draft = join(to, `${newId()}.sample`);
  if (!(await exists(to))) await mkdir(to);
  await copyTree(join(from, name), draft);
  await rename(draft, join(to, name));
}

/**
 * Takes back what worktrees have done to the shared hooks, and returns their names. The user's own changes are noted
 * as the hooks to keep. `setupSinceMs` is when the oldest step of setup that is still running began.
 */
export async function keepHooks(repository: Repository, setupSinceMs: number, mayWait = true): Promise<string[]> {
  const { project } = repository;
  const [shared, kept] = [hooksFolder(project), join(project.stateDir, 'hooks')];
  const [now, before, isKnown] = await Promise.all([readHooks(shared), readHooks(kept), exists(kept)]);
  const differs = (name: string): boolean =>
    now.get(name)?.text !== before.get(name)?.text || now.get(name)?.mode !== before.get(name)?.mode;
  const changed = [...new Set([...now.keys(), ...before.keys()])].filter(differs);
  const blamed: string[] = [];
  for (const name of isKnown ? changed : []) {
    const { text = '', changedAtMs = Date.now() } = now.get(name) ?? {};
    const sinceMs = Math.min(setupSinceMs, changedAtMs - ASKED_WITHIN_MS);
    if ((await namesWorktree(repository, text)) || (await wasAsked(repository, 'hooks', sinceMs))) blamed.push(name);
  }
  if (mayWait && blamed.length > 0) {
    await delay(FINISHING_MS);
    return keepHooks(repository, setupSinceMs, false);
  }

  if (blamed.length > 0 && setupSinceMs === Infinity) await forgetAsking(repository, 'hooks');
  if (!isKnown) await mkdir(kept);
  for (const name of changed.filter((each) => !blamed.includes(each))) await mirror(shared, kept, name);
  for (const name of blamed) {
    await backUp(project, `.git/hooks/${name}`);
    await mirror(kept, shared, name);
  }
  return blamed;
}
