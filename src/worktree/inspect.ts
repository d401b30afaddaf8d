import { join } from 'node:path';
import { readIfPresent } from '../base/files.ts';
import { plural } from '../base/text.ts';
import type { Git } from '../git/git.ts';
import { branchRef, tipsOf } from '../git/refs.ts';
import { wasSquashed } from '../git/squash.ts';
import type { Work } from '../protocol/model.ts';
import { adminDir, unfinishedOperation } from './admin.ts';
import { isCache } from './caches.ts';
import { type Changes, readAllChanges } from './changes.ts';
import { othersCommits } from './family/inherited.ts';
import { findNested, findUnpushedSubmodules } from './nested.ts';
import type { Worktree } from './records.ts';
import type { Repository } from './repository.ts';
import { isAsMade } from './setup/fingerprint.ts';

export interface Inspection {
  work: Work;
  changes: Changes;
  /** Ignored entries that can simply go. */
  caches: string[];
  /** Ignored entries that are as setup left them. */
  made: string[];
}

export const NO_WORK: Work = { commits: [], edited: [], untracked: [], ignored: [], other: [] };

/** The session's commits that its target lacks. With no folder to ask, only its branch can be looked at. */
export async function unmergedCommits(
  { git }: Repository,
  worktree: Worktree,
  head?: string,
): Promise<Pick<Work, 'commits' | 'squashed'>> {
  const [tip, tips] = await Promise.all([git.commitOf(branchRef(worktree.branch)), tipsOf(git, worktree.target)]);
  const own = [...new Set([tip, head])].filter((commit) => commit !== undefined);
  const landed = await othersCommits(git, worktree, tips);
  if (own.every((commit) => landed.includes(commit))) return { commits: [] };
  const format = ['--no-commit-header', '--format=%h %s'];
  const commits = await git.lines(['rev-list', ...format, ...own, '--not', ...landed, '--']);
  const [only] = own;
  const squashed = only && own.length === 1 && commits.length > 0 ? await wasSquashed(git, only, landed) : 'no';
  return squashed === 'no' ? { commits } : { commits: squashed === 'certainly' ? [] : commits, squashed };
}

/** Commits made on a detached HEAD and then left: only the worktree's own reflog knows of them. */
async function abandonedCommits(git: Git, admin: string): Promise<number> {
  const log = (await readIfPresent(join(admin, 'logs', 'HEAD'))) ?? '';
  // Git writes these messages in English whatever the locale. Leaving a detached HEAD names it by its full id.
  const left = [...log.matchAll(/\tcheckout: moving from ([0-9a-f]{40,}) to /g)].map((match) => match[1] ?? '');
  if (left.length === 0) return 0;
  const elsewhere = ['--not', '--branches', '--tags', '--remotes', 'HEAD'];
  return Number(await git.run(['rev-list', '--count', '--ignore-missing', ...new Set(left), ...elsewhere, '--']));
}

/** Asks git, at this moment, what a healthy worktree holds that would be missed. */
export async function inspect(repository: Repository, worktree: Worktree): Promise<Inspection> {
  const { project } = repository;
  const git = repository.git.at(worktree.path);
  const admin = adminDir(project, worktree);
  const changes = await readAllChanges(repository, worktree);
  const [unmerged, abandoned, unfinished, unpushedSubmodules, nested] = await Promise.all([
    unmergedCommits(repository, worktree, changes.head),
    abandonedCommits(git, admin),
    unfinishedOperation(project, worktree),
    findUnpushedSubmodules(git, admin),
    findNested(git),
  ]);
  const ignored = [...changes.ignored, ...nested.ignoredInSubmodules];
  const holds = (entry: string, folder: string): boolean => entry.endsWith('/') && folder.startsWith(entry);
  const caches = new Set<string>();
  const made = new Set<string>();
  for (const entry of ignored) {
    if (await isAsMade(worktree, entry)) made.add(entry);
    const holdsRepository = nested.repositories.some((folder) => holds(entry, folder));
    if (!holdsRepository && (await isCache(worktree.path, entry))) caches.add(entry);
  }
  const listed = [...ignored, ...changes.untracked];
  const unlisted = nested.repositories.filter((folder) => !listed.some((entry) => holds(entry, folder)));
  const isIdlyDetached =
    changes.branch === null && worktree.branch !== '' && !unfinished && unmerged.commits.length === 0;
  const work: Work = {
    ...unmerged,
    edited: changes.edited.map(({ path }) => path),
    untracked: changes.untracked,
    ignored: ignored.filter((entry) => !caches.has(entry) && !made.has(entry)),
    other: [
      ...(unfinished ? [`${unfinished} under way`] : []),
      ...(isIdlyDetached ? ['a detached HEAD'] : []),
      ...(abandoned > 0 ? [`${plural(abandoned, 'commit')} on no branch`] : []),
      ...unpushedSubmodules.map((name) => `unpushed commits in the submodule ${name}`),
      ...nested.uncommittedSubmodules.map((folder) => `uncommitted files in the submodule ${folder}`),
      ...nested.filledSubmodules.map((folder) => `files in the uninitialised submodule ${folder}`),
      ...unlisted.map((folder) => `a git repository of its own in ${folder}`),
    ],
  };
  return { work, changes, caches: [...caches], made: [...made] };
}
