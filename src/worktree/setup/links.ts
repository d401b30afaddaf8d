import { readlink, realpath, rename, rm, symlink } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { union } from 'es-toolkit';
import { SpinneyError } from '../../base/errors.ts';
import { isWithin, listIfPresent, statIfPresent } from '../../base/files.ts';
import { newId } from '../../base/ids.ts';
import { AGENT_FILES, isAgentFile, REAL_FOLDERS } from '../../base/known-agents.ts';
import type { Git } from '../../git/git.ts';
import { type Changes, readChanges } from '../../git/snapshot/changes.ts';
import type { SetupFiles } from '../../git/snapshot/snapshot.ts';
import { withoutSetupFiles } from '../../git/snapshot/snapshot.ts';
import { copyTree } from '../../os/bulk-files.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { makeCopies, sortCopies } from './copies.ts';
import { canPlace } from './copy-file.ts';
import { fingerprint } from './fingerprint.ts';
import { isEnvFile } from './local-files.ts';

const CLAUDES_WORKTREES = '.claude/worktrees';

/** The recorded links that are still as we made them. One that has become a file is the agent's own work. */
export async function intactLinks({ path, links }: Worktree): Promise<string[]> {
  const targets = await Promise.all(links.map((link) => readlink(join(path, link)).catch(() => '')));
  // Not compared with the main checkout's path, which changes when the repository is moved.
  return links.filter((link, index) => isAbsolute(targets[index] ?? '') && targets[index]?.endsWith(`/${link}`));
}

/** Our links and untouched copies are really the main checkout's. An edited copy still has the user's secrets. */
export async function broughtTo(worktree: Worktree): Promise<SetupFiles> {
  const [linked, { untouched, edited }] = await Promise.all([linkedPaths(worktree), sortCopies(worktree)]);
  return { borrowed: [...linked, ...untouched], hidden: [...edited, ...worktree.brought], filledAt: worktree.filledAt };
}

/** A worktree's uncommitted and ignored files, less what is the main checkout's. */
export async function readOwnChanges(git: Git, worktree: Worktree): Promise<Changes> {
  return withoutSetupFiles(worktree.path, await readChanges(git.at(worktree.path), true), await broughtTo(worktree));
}

/** Our links, and what `unlink` made of them until that is edited. */
async function linkedPaths(worktree: Worktree): Promise<string[]> {
  const paths = await intactLinks(worktree);
  for (const [path, print] of Object.entries(worktree.unlinked)) {
    if ((await fingerprint(worktree.path, path)) === print) paths.push(path);
  }
  return paths;
}

/**
 * The main checkout's agent files that a worktree lacks and will not get as `copied`. Of a folder that it has a part
 * of, or that holds checkouts, the other entries.
 */
export async function missingAgentFiles(
  { project, git }: Repository,
  worktree: Worktree,
  checkouts: string[],
  copied: string[],
): Promise<string[]> {
  const tracked = await git
    .at(worktree.path)
    .fields(['ls-tree', '-r', '-z', '--name-only', 'HEAD', '--', ...AGENT_FILES]);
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
    return (await Promise.all(entries.map((name) => visit(`${path}/${name}`)))).flat();
  };
  return (await Promise.all(AGENT_FILES.map(visit))).flat();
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
  const copy = Object.hasOwn(worktree.copies, path) && worktree.copies[path];
  if (copy)
    return updateWorktree(repository, worktree, {
      copies: { ...worktree.copies, [path]: { ...copy, original: null } },
    });
  if (!links.includes(path)) {
    const hint =
      links.length > 0 ? `The links in ${worktree.name} are: ${links.join(', ')}.` : `${worktree.name} has no links.`;
    throw new SpinneyError('not-a-link', `${path} is not a link that Spinney made.`, hint);
  }
  await replaceWithCopy(join(worktree.path, path));
  await updateWorktree(repository, worktree, {
    links: worktree.links.filter((other) => other !== path),
    unlinked: { ...worktree.unlinked, [path]: await fingerprint(worktree.path, path) },
  });
}

export async function replaceWithCopy(link: string): Promise<void> {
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
