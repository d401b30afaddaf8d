import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { syntheticCommit } from '../../git/commits.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { changedFiles, diffTrees, GITLINK_MODE, mergeTrees, pathsOf } from '../../git/trees.ts';
import { unfinishedIn } from '../../git/unfinished-operation.ts';
import { inTheWayAmong } from '../merge/files-in-the-way.ts';
import type { Repository } from '../repository.ts';
import { requireGitWorktree } from '../store/health.ts';
import { adminOf, type CurrentWork, type Parent, withCurrentWork } from './current-work.ts';
import { writeFiles } from './write-files.ts';

/** How often to start again because the parent wrote one of the files just then. */
const MAX_ATTEMPTS = 4;

interface FileMerge {
  theirs: string;
  /** The parent counts as having these, so only what `theirs` adds to them is merged. */
  bases: string[];
  /** Throws if it is not to go ahead. `conflicts` would be written with markers. */
  approve(result: { before: string; tree: string; conflicts: string[] }): Promise<void>;
}

export interface MergedFiles {
  /** Commits of the parent's files. */
  before: string;
  after: string;
  files: string[];
  conflicts: string[];
}

/** Merges a commit's changes into a parent's files, as if it had made the edits itself. Its index and HEAD stay. */
export async function mergeIntoFiles(repository: Repository, parent: Parent, order: FileMerge): Promise<MergedFiles> {
  await requireSettled(repository, parent);
  let reasons: string[] | undefined;
  let first: string | undefined;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const merged = await withCurrentWork(repository, parent, async (work) => {
      const { git } = work;
      const before = await syntheticCommit(git, work.tree, [work.head, ...order.bases]);
      first ??= before;
      const { tree, conflicts = [] } = await mergeTrees(git, before, order.theirs);
      await order.approve({ before, tree, conflicts });
      await requireWritable(parent, work, tree);
      const [files, after] = await Promise.all([changedFiles(git, before, tree), syntheticCommit(git, tree, [before])]);
      reasons = files.length > 0 ? await writeFiles(repository, parent, work, tree) : undefined;
      return { before, after, files, conflicts };
    });
    if (!reasons) return merged;
  }
  throw new SpinneyError(
    'parent-busy',
    `The files of ${parent.name} keep changing or cannot be written, so they were left as they were.`,
    `Put right what is listed, then try again. The commit ${first} has a copy of them.`,
    reasons,
  );
}

/** Aborting a merge or a rebase would take our edits with it. */
async function requireSettled(repository: Repository, parent: Parent): Promise<void> {
  if (parent.worktree) await requireGitWorktree(repository.project, parent.worktree, 'collect into');
  const unfinished = await unfinishedIn(repository.git, adminOf(repository, parent));
  if (!unfinished) return;
  const message = `${parent.name} is in the middle of ${unfinished}, so nothing was changed.`;
  throw new SpinneyError('unfinished', message, 'Finish or abort that there, then try again.');
}

/** Git would overwrite an ignored file, and pass over a submodule, without a word. */
async function requireWritable({ name }: Parent, { git, tree: from }: CurrentWork, tree: string): Promise<void> {
  const [differences, { ignored, untracked }] = await Promise.all([diffTrees(git, from, tree), readChanges(git, true)]);
  const added = pathsOf(differences.filter(({ status }) => 'AT'.includes(status)));
  const submodules = pathsOf(
    differences.filter(({ before, after }) => [before.mode, after.mode].includes(GITLINK_MODE)),
  );
  if (submodules.length > 0) {
    throw new SpinneyError(
      'parent-blocked',
      `That work changes ${plural(submodules.length, 'submodule')}, which Spinney cannot do in ${name}, so nothing was changed.`,
      `Check out the same commit of each in ${name}, then try again.`,
      submodules,
    );
  }
  const inTheWay = await inTheWayAmong(git.cwd, [...ignored, ...untracked], added);
  if (inTheWay.length === 0) return;
  throw new SpinneyError(
    'parent-blocked',
    `That would overwrite ${plural(inTheWay.length, 'file')} of ${name} that git does not track, so nothing was changed.`,
    'Move them aside, then try again.',
    inTheWay,
  );
}
