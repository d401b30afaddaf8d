import { mkdir, readFile, readlink, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { difference, union } from 'es-toolkit';
import { exists, listIfPresent, orAbsent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { hooksFolder } from '../../base/project.ts';
import { copyTree } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import { backUp } from './backups.ts';
import { forgetHooksRequest, useOfWorktree, wasAskedForHooks } from './who-wrote.ts';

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
export async function protectHooks(repository: Repository, setupSinceMs: number, mayWait = true): Promise<string[]> {
  const { project } = repository;
  const [shared, kept] = [hooksFolder(project), join(project.stateDir, 'hooks')];
  const [now, before, isKnown] = await Promise.all([readHooks(shared), readHooks(kept), exists(kept)]);
  const differs = (name: string): boolean =>
    now.get(name)?.text !== before.get(name)?.text || now.get(name)?.mode !== before.get(name)?.mode;
  const changed = union([...now.keys()], [...before.keys()]).filter(differs);
  const byWorktrees: string[] = [];
  for (const name of isKnown ? changed : []) {
    const { text = '', changedAtMs = Date.now() } = now.get(name) ?? {};
    const sinceMs = Math.min(setupSinceMs, changedAtMs - ASKED_WITHIN_MS);
    const use = await useOfWorktree(repository, text);
    const isSetups = use === 'names' && setupSinceMs !== Infinity;
    if (use === 'runs' || isSetups || (await wasAskedForHooks(repository, sinceMs))) byWorktrees.push(name);
  }
  if (mayWait && byWorktrees.length > 0) {
    await delay(FINISHING_MS);
    return protectHooks(repository, setupSinceMs, false);
  }

  if (!isKnown) await mkdir(kept);
  for (const name of difference(changed, byWorktrees)) await mirror(shared, kept, name);
  for (const name of byWorktrees) {
    await backUp(project, `.git/hooks/${name}`);
    await mirror(kept, shared, name);
  }
  byWorktrees.push(...(await keepLinkedScripts(repository, setupSinceMs)));
  if (byWorktrees.length > 0 && setupSinceMs === Infinity) await forgetHooksRequest(repository);
  return byWorktrees;
}

/** A hook is often a link to a script of the main checkout's, and an installer's write goes through to that. */
async function keepLinkedScripts(repository: Repository, setupSinceMs: number): Promise<string[]> {
  const { project } = repository;
  const restored: string[] = [];
  for (const name of await listIfPresent(hooksFolder(project))) {
    const hook = join(hooksFolder(project), name);
    const stats = (await statIfPresent(hook))?.isSymbolicLink() ? await stat(hook).catch(() => undefined) : undefined;
    if (!stats?.isFile()) continue;
    // Git and editors put a new file in its place. Only a write through the link keeps the inode.
    const kept = join(project.stateDir, 'hooks', `${name}.linked.sample`);
    const inode = `${stats.ino} ${stats.birthtimeMs}\n`;
    const [now, saved] = await Promise.all([readFile(hook), orAbsent(readFile(kept))]);
    const before = saved?.toString('latin1').startsWith(inode) ? saved.subarray(inode.length) : undefined;
    if (before?.equals(now)) continue;
    if (before && (await wasAskedForHooks(repository, Math.min(setupSinceMs, stats.ctimeMs - ASKED_WITHIN_MS)))) {
      await backUp(project, `.git/hooks/${name}`);
      await writeFile(hook, before);
      restored.push(name);
    } else await writeFile(kept, Buffer.concat([Buffer.from(inode), now]));
  }
  return restored;
}
