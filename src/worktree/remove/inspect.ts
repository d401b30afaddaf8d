import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { flatMapAsync, partition, uniq } from 'es-toolkit';
import { exists, foldersOf, listIfPresent, orAbsent, withinAny } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { plural } from '../../base/text.ts';
import { countCommits } from '../../git/commits.ts';
import { type Git, lineInput } from '../../git/git.ts';
import { looksSquashed } from '../../git/history/history.ts';
import { type Index, readIndex } from '../../git/index-file.ts';
import { branchRef, isNewCommit, type ReflogEntry, readReflog } from '../../git/refs.ts';
import { markedAndPresent, readChanges } from '../../git/snapshot/changes.ts';
import { commitsOf } from '../../git/target.ts';
import { pathsOf } from '../../git/trees.ts';
import { findFolders } from '../../os/bulk-files.ts';
import type { Work } from '../../protocol/sessions.ts';
import type { Repository } from '../repository.ts';
import {
  historyOf,
  type ThoroughSnapshot,
  targetOf,
  thoroughSnapshotOf,
  type WorktreeSnapshot,
} from '../status/worktree-snapshot.ts';
import { adminDir, unfinishedOperation } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { sortIgnored } from './caches.ts';

export interface Inspection {
  work: Work;
  snapshot: ThoroughSnapshot;
  /** Ignored entries that can simply go. */
  caches: string[];
  /** Ignored entries that are as setup left them. */
  made: string[];
  /** Whether its submodules hold anything that a fresh checkout of them would lack. */
  hasSubmoduleWork: boolean;
  /** The commits that its HEAD has stood on. */
  reflog: ReflogEntry[];
}

export const NO_WORK: Work = { commits: [], edited: [], untracked: [], ignored: [], other: [] };

/** The session's commits that its target lacks, on its branch or at `head`. With no folder to ask, there is only the branch. */
export async function unmergedCommits(
  repository: Repository,
  worktree: Worktree,
  snapshot?: WorktreeSnapshot,
): Promise<Pick<Work, 'commits' | 'squashed'>> {
  const { git } = repository;
  const target = snapshot ? snapshot.target : await targetOf(git, worktree);
  const tip = snapshot?.changes.branch === worktree.branch ? undefined : await git.commitOf(branchRef(worktree.branch));
  const ofBranch = tip && tip !== snapshot?.head ? await historyOf(repository, worktree, [tip], target) : undefined;
  const histories = [snapshot?.history, ofBranch].filter((history) => history !== undefined);
  const ids = uniq(histories.flatMap(({ commits }) => commits));
  if (ids.length === 0)
    return histories.some(({ isSquashed }) => isSquashed) ? { commits: [], squashed: 'certainly' } : { commits: [] };
  const format = ['--no-walk=unsorted', '--no-commit-header', '--format=%h %s', '--stdin'];
  const commits = await git.lines(['rev-list', ...format], lineInput(ids));
  const [only] = histories.length === 1 ? histories : [];
  const hasMoved = only?.base && target && only.base !== target.now;
  const isLikely = hasMoved && (await looksSquashed(git, ids[0] ?? '', only.base ?? '', target.now));
  return isLikely ? { commits, squashed: 'probably' } : { commits };
}

/** What HEAD has left, by git's words for it: a branch's name, or a detached commit's full id. */
function placesLeft(reflog: ReflogEntry[]): string[] {
  return uniq(reflog.flatMap(({ action }) => /^checkout: moving from (\S+) to /.exec(action)?.[1] ?? []));
}

/** Commits made on a detached HEAD and then left: only the worktree's own reflog knows of them. */
async function abandonedCommits(git: Git, reflog: ReflogEntry[]): Promise<number> {
  const left = placesLeft(reflog).filter((place) => /^[0-9a-f]{40,}$/.test(place));
  if (left.length === 0) return 0;
  const elsewhere = ['--not', '--branches', '--tags', '--remotes', 'HEAD'];
  return countCommits(git, '--ignore-missing', ...left, ...elsewhere);
}

/** The other branches on which the session has made commits that neither it nor its target has. They outlast it. */
export async function otherBranches(
  git: Git,
  worktree: Worktree,
  { head, target }: Pick<WorktreeSnapshot, 'head' | 'target'>,
  reflog: ReflogEntry[],
): Promise<string[]> {
  const madeHere = new Set(reflog.filter(isNewCommit).map(({ commit }) => commit));
  const names = placesLeft(reflog).filter((place) => place !== worktree.branch);
  if (names.length === 0) return [];
  const lacking = [head, ...commitsOf(target ?? {})].map((commit) => `--no-merged=${commit}`);
  const format = '--format=%(objectname) %(refname:strip=2)';
  const rows = await git.rows(['for-each-ref', format, ...lacking, ...names.map(branchRef)]);
  return rows.flatMap(([tip = '', name = '']) => (madeHere.has(tip) ? name : []));
}

/** Asks git, at this moment, what a healthy worktree holds that would be missed. */
export async function inspect(repository: Repository, worktree: Worktree): Promise<Inspection> {
  const { project } = repository;
  const git = repository.git.at(worktree.path);
  const [snapshot, reflog] = await Promise.all([thoroughSnapshotOf(repository, worktree), readReflog(git)]);
  const { changes, index } = snapshot;
  const [unmerged, abandoned, branches, unfinished, unpushedSubmodules, nested] = await Promise.all([
    unmergedCommits(repository, worktree, snapshot),
    abandonedCommits(git, reflog),
    otherBranches(git, worktree, snapshot, reflog),
    unfinishedOperation(repository, worktree),
    findUnpushedSubmodules(project, git, adminDir(project, worktree)),
    findNested(git, index),
  ]);
  const ignored = [...changes.ignored, ...nested.ignored];
  const sorted = await sortIgnored(worktree, ignored, index);
  // A repository in a cache may hold someone's only commits.
  const holders = new Set(nested.repositories.flatMap(foldersOf).map((folder) => `${folder}/`));
  const [withRepository, caches] = partition(sorted.caches, (entry) => holders.has(entry));
  sorted.work.push(...withRepository);
  const isListed = withinAny([...ignored, ...changes.untracked.filter((path) => path.endsWith('/'))]);
  const isIdlyDetached =
    changes.branch === null && worktree.branch !== '' && !unfinished && unmerged.commits.length === 0;
  const inSubmodules = [
    ...unpushedSubmodules.map((name) => `unpushed commits in the submodule ${name}`),
    ...nested.uncommitted.map((folder) => `uncommitted files in the submodule ${folder}`),
    ...nested.filled.map((folder) => `files in the uninitialised submodule ${folder}`),
  ];
  const unlisted = nested.repositories.filter((folder) => !isListed(folder));
  const work: Work = {
    ...unmerged,
    edited: pathsOf(changes.edited),
    untracked: changes.untracked,
    ignored: sorted.work,
    other: [
      ...(unfinished ? [`${unfinished} under way`] : []),
      ...(isIdlyDetached ? ['a detached HEAD'] : []),
      ...(abandoned > 0 ? [`${plural(abandoned, 'commit')} on no branch`] : []),
      ...inSubmodules,
      ...unlisted.map((folder) => `a git repository of its own in ${folder}`),
    ],
    ...(branches.length > 0 && { branches }),
  };
  const isInSubmodule = withinAny(index.submodules);
  const hasSubmoduleWork =
    inSubmodules.length > 0 ||
    [...work.edited, ...sorted.work, ...sorted.made, ...nested.repositories].some(isInSubmodule);
  return { work, snapshot, caches, made: sorted.made, hasSubmoduleWork, reflog };
}

/** What lies in a checkout that its `git status` does not show. Paths are relative, and folders end in a slash. */
interface Nested {
  /** Folders with a `.git` folder: whole repositories, whose history may exist nowhere else. */
  repositories: string[];
  /** Submodules that were never initialised, and have been written into all the same. */
  filled: string[];
  /** Submodules with untracked files, or files marked so that their edits would not show. */
  uncommitted: string[];
  /** The ignored entries in submodules. */
  ignored: string[];
}

async function addSubmodules(git: Git, { submodules }: Index, prefix: string, found: Nested): Promise<void> {
  for (const path of submodules) {
    const [folder, shown] = [join(git.cwd, path), `${prefix}${path}/`];
    const files = await listIfPresent(folder);
    if (files.includes('.git')) {
      const { ignored, untracked } = await readChanges(git.at(folder), true);
      const index = await readIndex(git.at(folder));
      const isMarked = (await markedAndPresent(folder, index)).length > 0;
      if (untracked.length > 0 || isMarked) found.uncommitted.push(shown);
      found.ignored.push(...ignored.map((file) => shown + file));
      await addSubmodules(git.at(folder), index, shown, found);
    } else if (files.length > 0) {
      found.filled.push(shown);
    }
  }
}

async function findNested(git: Git, index: Index): Promise<Nested> {
  // A folder that we may not read, such as a database's, git cannot see into either, and lists whole.
  const repositories = (await findFolders(git.cwd, '.git')).map((path) => path.slice(0, -'.git'.length));
  const found: Nested = { repositories: repositories.filter(Boolean), filled: [], uncommitted: [], ignored: [] };
  await addSubmodules(git, index, '', found);
  return found;
}

async function submoduleGitDirs(folder: string): Promise<string[]> {
  if ((await exists(join(folder, 'HEAD'))) && (await exists(join(folder, 'objects'))))
    return [folder, ...(await submoduleGitDirs(join(folder, 'modules')))];
  const entries = (await orAbsent(readdir(folder, { withFileTypes: true }))) ?? [];
  const below = entries.filter((entry) => entry.isDirectory());
  return flatMapAsync(below, ({ name }) => submoduleGitDirs(join(folder, name)));
}

/** Those with commits that neither a remote nor the main checkout has. They live in the admin folder, and go with it. */
async function findUnpushedSubmodules(project: Project, git: Git, admin: string): Promise<string[]> {
  const modules = join(admin, 'modules');
  // Naming a work tree keeps git from looking for the submodule's own, which may be gone.
  const inRepository = (gitDir: string): Git => git.with({ GIT_DIR: gitDir, GIT_WORK_TREE: git.cwd });
  const unpushed: string[] = [];
  for (const gitDir of await submoduleGitDirs(modules)) {
    const name = relative(modules, gitDir);
    const input = await inRepository(gitDir).run(['rev-list', '--all', '--reflog', '--not', '--remotes']);
    if (!input) continue;
    const inMain = inRepository(join(project.commonDir, 'modules', name));
    const { exitCode, stdout } = await inMain.attempt(['rev-list', '-1', '--stdin', '--not', '--all'], { input });
    if (exitCode !== 0 || stdout !== '') unpushed.push(name);
  }
  return unpushed;
}
