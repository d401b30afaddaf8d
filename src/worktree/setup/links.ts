import { readFile, readlink, realpath, rename, rm, stat, symlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { difference, union } from 'es-toolkit';
import { decodeText } from '../../base/decode.ts';
import { SpinneyError } from '../../base/errors.ts';
import { exists, orAbsent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { writeInFolder } from '../../base/state-file.ts';
import type { Git } from '../../git/git.ts';
import { type Changes, readChanges } from '../../git/snapshot/changes.ts';
import { type SetupFiles, withoutSetupFiles } from '../../git/snapshot/snapshot.ts';
import { copyTree } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import { adminDir, updateWorktree } from '../store/admin-folder.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { canPlace, fingerprint, isEnvFile, makeCopies, sortCopies, untouchedUnlinked } from './copies.ts';

/** In a worktree's admin folder. */
const AGENT_FOLDER = 'spinney-agent';

/** The recorded links that are still as we made them. One that has become a file is the agent's own work. */
export async function intactLinks({ path, links }: Worktree): Promise<string[]> {
  const targets = await Promise.all(links.map((link) => readlink(join(path, link)).catch(() => '')));
  // Not compared with the main checkout's path, which changes when the repository is moved.
  return links.filter((link, index) => isAbsolute(targets[index] ?? '') && targets[index]?.endsWith(`/${link}`));
}

/** Our links and untouched copies are really the main checkout's. An edited copy still has the user's secrets. */
export async function broughtTo(worktree: Worktree): Promise<SetupFiles> {
  const [linked, { untouched, edited }] = await Promise.all([intactLinks(worktree), sortCopies(worktree)]);
  const borrowed = [...linked, ...(await untouchedUnlinked(worktree)), ...untouched];
  return { borrowed, hidden: [...edited, ...worktree.brought], filledAt: worktree.filledAt };
}

/** A worktree's uncommitted and ignored files, less what is the main checkout's. */
export async function readOwnChanges(git: Git, worktree: Worktree): Promise<Changes> {
  return withoutSetupFiles(worktree.path, await readChanges(git.at(worktree.path), true), await broughtTo(worktree));
}

/** Links these paths of a worktree to the main checkout's. */
export async function makeLinks(repository: Repository, worktree: Worktree, paths: string[]): Promise<void> {
  const fresh: string[] = [];
  // An excludes file cannot name a path with a line break.
  for (const path of paths) if (!/[\r\n]/.test(path) && (await canPlace(worktree.path, path))) fresh.push(path);
  if (fresh.length === 0) return;
  // Recorded first: a link that we did not know to be ours would be merged.
  await updateWorktree(repository, worktree, { links: union(worktree.links, fresh) });
  for (const path of fresh) await symlink(join(repository.project.root, path), join(worktree.path, path));
}

/** Replaces the links to .env files with copies. */
export async function copyLinkedEnvFiles(repository: Repository, worktree: Worktree): Promise<void> {
  const links = (await intactLinks(worktree)).filter(isEnvFile);
  await makeCopies(repository, worktree, links, links);
}

/** Makes a file the worktree's own: a link becomes a copy, and a copy no longer follows its original. */
export async function unlink(repository: Repository, worktree: Worktree, path: string): Promise<void> {
  const links = await intactLinks(worktree);
  if (links.includes(path) && isEnvFile(path)) await makeCopies(repository, worktree, [path], links);
  const { name, copies } = worktree;
  const copy = Object.hasOwn(copies, path) && copies[path];
  if (copy) return updateWorktree(repository, worktree, { copies: { ...copies, [path]: { ...copy, original: null } } });
  if (!links.includes(path)) {
    const hint = links.length > 0 ? `The links in ${name} are: ${links.join(', ')}.` : `${name} has no links.`;
    throw new SpinneyError('not-a-link', `${path} is not a link that Spinney made.`, hint);
  }
  await replaceWithCopy(join(worktree.path, path));
  await updateWorktree(repository, worktree, {
    links: worktree.links.filter((other) => other !== path),
    unlinked: { ...worktree.unlinked, [path]: await fingerprint(worktree.path, path) },
  });
}

async function replaceWithCopy(link: string): Promise<void> {
  const copy = `${link}.${newId()}`;
  try {
    await copyTree(await realpath(link), copy);
    // A rename can put a file in a link's place, but not a folder.
    if ((await statIfPresent(copy))?.isDirectory()) await rm(link);
    await rename(copy, link);
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}

/**
 * Setup commands often write `.env`, as in `cp .env.example .env`, and through a link that would overwrite the user's
 * secrets. Call this before one: the links become copies. Returns what each held, in base64.
 */
export async function protectEnvFiles(worktree: Worktree): Promise<Record<string, string>> {
  const contents: Record<string, string> = {};
  for (const link of (await intactLinks(worktree)).filter(isEnvFile)) {
    const path = join(worktree.path, link);
    // A password manager may serve it through a pipe, which a read would wait on.
    const content = (await orAbsent(stat(path)))?.isFile() && (await readFile(path).catch(() => undefined));
    if (!content) continue;
    await replaceWithCopy(path);
    contents[link] = content.toString('base64');
  }
  return contents;
}

/** Links again those that the command left alone, and returns the rest, which stay the worktree's own. */
export async function relinkEnvFiles(
  repository: Repository,
  worktree: Worktree,
  contents: Record<string, string>,
): Promise<string[]> {
  const changed: string[] = [];
  const intact = await intactLinks(worktree);
  for (const [link, content] of Object.entries(contents).filter(([each]) => !intact.includes(each))) {
    const path = join(worktree.path, link);
    if ((await statIfPresent(path))?.isFile() && content === (await readFile(path, 'base64'))) {
      await rm(path);
      await symlink(join(repository.project.root, link), path);
    } else {
      changed.push(link);
    }
  }
  if (changed.length > 0) await updateWorktree(repository, worktree, { links: difference(worktree.links, changed) });
  return changed;
}

/**
 * Gives a worktree a settings file for its agent, as a link into git's admin folder. So like our other links it is
 * never work and never merged, and the guard keeps the agent from changing it. It starts from the main checkout's
 * file, if there is one. Returns why it cannot be done, if so.
 */
export async function linkAgentSettings(
  repository: Repository,
  worktree: Worktree,
  path: string,
  rewrite: (text: string) => string,
): Promise<string | undefined> {
  const { project, git } = repository;
  if (isNonGit(worktree)) return `${path} would be taken for its work`;
  const link = join(worktree.path, path);
  const isOurs = (await readlink(link).catch(() => '')).endsWith(`/${AGENT_FOLDER}/${path}`);
  if (await git.at(worktree.path).about([path]).run(['ls-files'])) return `the project tracks ${path}`;
  if (!isOurs && ((await exists(link)) || !(await canPlace(worktree.path, path)))) return `it has a ${path} of its own`;

  const file = join(adminDir(project, worktree), AGENT_FOLDER, path);
  const before = (await orAbsent(readFile(join(project.root, path)))) ?? (await orAbsent(readFile(file)));
  await writeInFolder(file, rewrite(before ? decodeText(before) : ''));
  await updateWorktree(repository, worktree, { links: union(worktree.links, [path]) });
  // After an undo or a move, the admin folder is somewhere else.
  await rm(link, { force: true });
  await symlink(file, link);
  return undefined;
}
