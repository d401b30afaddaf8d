import { realpath, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { exists, isWithin, orAbsent, statIfPresent } from '../base/files.ts';
import { shortId } from '../base/text.ts';
import { readConfig } from './config.ts';
import type { Git } from './git.ts';
import { branchRef, readReflog } from './refs.ts';
import { PLAIN_FETCH } from './remotes.ts';
import { type Changes, type Edit, isStaged } from './snapshot/changes.ts';
import { type Difference, diffCommits, GITLINK_MODE, pathsOf } from './trees.ts';

/** Both repositories are the user's own, on this disk. */
const FROM_DISK = ['-c', 'protocol.file.allow=always'];
const FETCH_FROM_DISK = [...FROM_DISK, ...PLAIN_FETCH];

/** A submodule's path, and the commit that is recorded for it. */
export interface Gitlink {
  path: string;
  id: string;
}

/** Git in a submodule, if that is checked out. */
async function inSubmodule(git: Git, path: string): Promise<Git | undefined> {
  return (await exists(join(git.cwd, path, '.git'))) ? git.at(join(git.cwd, path)) : undefined;
}

async function gitlinksIn(git: Git, commit: string): Promise<Gitlink[]> {
  const entries = await git.fields(['ls-tree', '-r', '-z', commit]);
  return entries.flatMap((entry) => {
    const [, id, path] = entry.startsWith(GITLINK_MODE) ? (/(\w+)\t(.*)/s.exec(entry) ?? []) : [];
    return id && path ? [{ path, id }] : [];
  });
}

/** Where the submodules among these differences point afterwards. */
export function gitlinksAfter(differences: Difference[]): Gitlink[] {
  return differences.flatMap(({ path, after }) => (after.mode === GITLINK_MODE ? { path, id: after.id } : []));
}

/** A merge or a rebase records a submodule's new commit, and leaves its checkout on an earlier one. */
async function isStale(git: Git, { path, staged, submodule, unmerged }: Edit): Promise<boolean> {
  const inside = submodule?.moved && !unmerged && (await inSubmodule(git, path));
  if (!inside) return false;
  const [head, visited] = await Promise.all([inside.commitOf('HEAD'), readReflog(inside)]);
  if (!head || visited.some(({ commit }) => commit === staged.id)) return false;
  const moves = await diffCommits(git, await git.about([path]).lines(['rev-list', '--max-count=100', 'HEAD']));
  return moves.some((move) => move.path === path && move.before.id === head);
}

/** No one has moved such a submodule back, so that is no change. */
export async function withoutStaleSubmodules(git: Git, changes: Changes): Promise<Changes> {
  const edited: Edit[] = [];
  for (const edit of changes.edited) {
    if (!edit.submodule || !(await isStale(git, edit))) edited.push(edit);
    else if (edit.submodule.dirty || isStaged(edit))
      edited.push({ ...edit, unstaged: false, submodule: { ...edit.submodule, moved: false } });
  }
  return { ...changes, edited };
}

/** Whether a submodule has this commit and, as far as it knows, its remotes do not. */
export async function isUnpublished(submodule: Git, id: string): Promise<boolean> {
  const { stdout } = await submodule.attempt(['rev-list', '--max-count=1', id, '--not', '--remotes', '--']);
  return stdout !== '';
}

export interface Carried {
  /** The submodules that got any commits. */
  carried: string[];
  /** Those that could not, because the other checkout lacks them. */
  stranded: string[];
}

/** Gives another checkout's submodules the commits that only this one's have. With `branch`, each gets a branch named after it. */
export async function carryCommits(from: Git, to: Git, gitlinks: Gitlink[], branch?: string): Promise<Carried> {
  const outcome: Carried = { carried: [], stranded: [] };
  for (const { path, id } of gitlinks) {
    const [source, destination] = await Promise.all([inSubmodule(from, path), inSubmodule(to, path)]);
    if (!source || !(await source.commitOf(id))) continue;
    if (await isUnpublished(source, id)) {
      outcome[destination ? 'carried' : 'stranded'].push(path);
      const refspec = branch ? `${id}:${branchRef(`${branch}-${shortId(id)}`)}` : id;
      await destination?.run([...FETCH_FROM_DISK, '--', source.cwd, refspec]);
    }
    const below = await carryCommits(source, to.at(join(to.cwd, path)), await gitlinksIn(source, id), branch);
    for (const kind of ['carried', 'stranded'] as const)
      outcome[kind].push(...below[kind].map((each) => `${path}/${each}`));
  }
  return outcome;
}

/** Gives a checkout's submodules those of these commits that another's have. */
export async function fetchGitlinks(from: Git, to: Git, gitlinks: Gitlink[]): Promise<void> {
  for (const { path, id } of gitlinks) {
    const [source, destination] = await Promise.all([inSubmodule(from, path), inSubmodule(to, path)]);
    if (source) await destination?.attempt([...FETCH_FROM_DISK, '--', source.cwd, id]);
  }
}

/** Checks out these commits where another checkout's submodules have them and no remote does. */
export async function checkOutUnpublished(from: Git, to: Git, gitlinks: Gitlink[]): Promise<void> {
  for (const { path, id } of gitlinks) {
    const source = await inSubmodule(from, path);
    if (!source || !(await isUnpublished(source, id))) continue;
    const submodule = to.at(join(to.cwd, path));
    if (await inSubmodule(to, path)) {
      await submodule.run([...FETCH_FROM_DISK, '--', source.cwd, id]);
    } else {
      await to.run([...FROM_DISK, 'clone', '--quiet', '--origin=origin', '--', source.cwd, submodule.cwd]);
      // From here on it is a clone of the real remote.
      await submodule.run([...FETCH_FROM_DISK, '--prune', '--', source.cwd, '+refs/remotes/*:refs/remotes/*']);
      const url = await source.ask(['config', 'remote.origin.url']);
      if (url) await submodule.run(['config', '--', 'remote.origin.url', url]);
      await to.about([path]).run(['submodule', '--quiet', 'absorbgitdirs']);
    }
    await submodule.run(['checkout', '--quiet', '--detach', '--no-overwrite-ignore', id]);
    await checkOutUnpublished(source, submodule, await gitlinksIn(submodule, id));
  }
}

/** Git leaves a submodule where it was, and the next commit of all files would then move it back. */
export async function submodulesToFollow(git: Git, before: Changes, differences: Difference[]): Promise<Gitlink[]> {
  const gitlinks: Gitlink[] = [];
  for (const { path, before: was, after } of differences.filter(({ after }) => after.mode === GITLINK_MODE)) {
    const isUntouched =
      !before.edited.some((edit) => edit.path === path && edit.submodule?.moved) && was.mode === GITLINK_MODE;
    if (isUntouched && (await inSubmodule(git, path))) gitlinks.push({ path, id: after.id });
  }
  return gitlinks;
}

/** Brings submodules that are checked out to these commits. Git leaves one alone whose edits are in the way. */
export async function followGitlinks(main: Git, git: Git, gitlinks: Gitlink[], signal?: AbortSignal): Promise<void> {
  if (gitlinks.length === 0) return;
  await checkOutUnpublished(main, git, gitlinks).catch(() => {});
  const update = ['submodule', '--quiet', 'update', '--checkout', '--recursive'];
  await git.about(pathsOf(gitlinks)).attempt(update, { signal });
}

/** Joins a checkout's submodules to their repositories in its own git folder, after either was moved or copied. */
export async function reconnectSubmodules(git: Git): Promise<void> {
  if (!(await exists(join(git.cwd, '.gitmodules')))) return;
  const [gitDir, paths] = await Promise.all([
    git.run(['rev-parse', '--absolute-git-dir']),
    readConfig(git, '^submodule\\..*\\.path$', '--file', '.gitmodules'),
  ]);
  for (const [key, path] of paths) {
    const folder = join(git.cwd, path);
    const own = join(gitDir, 'modules', key.slice('submodule.'.length, -'.path'.length));
    // That file is the project's, and could name any path.
    const isInside =
      isWithin((await orAbsent(realpath(folder))) ?? '', `${git.cwd}/`) && isWithin(own, join(gitDir, 'modules/'));
    if (!isInside || !(await exists(own)) || !(await statIfPresent(join(folder, '.git')))?.isFile()) continue;
    await writeFile(join(folder, '.git'), `gitdir: ${relative(folder, own)}\n`);
    await git.run(['config', '--file', join(own, 'config'), 'core.worktree', relative(own, folder)]);
    await reconnectSubmodules(git.at(folder));
  }
}
