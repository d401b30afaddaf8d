import { uniq } from 'es-toolkit';
import { SpinneyError } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import { writeCommit } from '../../../git/commits.ts';
import type { Git } from '../../../git/git.ts';
import { mergeTrees } from '../../../git/trees.ts';
import type { StartPoint } from '../../../worktree/create/start-point.ts';
import { describeUncommitted } from '../../../worktree/merge/messages.ts';
import type { WorkCommitter } from '../../branch/work-committer.ts';
import type { Caller } from '../../rpc/caller.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import type { EndedTask } from '../task-runner.ts';

/**
 * What a task leaves for those that need it: its work, or if it did none, what it was given. Uncommitted files are
 * committed on its own branch. As a commit of theirs alone, the same changes would later conflict with its own merge.
 */
export async function workToBuildOn(
  sessions: Sessions,
  committer: WorkCommitter,
  caller: Caller,
  { report, start }: EndedTask,
): Promise<StartPoint | undefined> {
  if (!report.kept || !start) return start;
  const { repository } = caller;
  const session = sessions.require(report.id ?? report.name);
  const worktree = await session.requireGitWorktree(repository.project, 'build on');
  const message = describeUncommitted(worktree.name, session.record.prompt ?? undefined);
  // The next task may need even what is too large to review. As a commit it is shown.
  await committer.commit(caller, worktree, { message, withLarge: true });
  const commit = await repository.git.at(worktree.path).idOf('HEAD');
  const { target, inherited, bases, localWas, targetRemote } = worktree;
  return { commit, target, source: report.name, isExact: true, inherited, bases, localWas, targetRemote };
}

/** One start point that holds all of these. Its target is the first one's. */
export async function combineStarts(
  git: Git,
  name: string,
  [first, ...rest]: StartPoint[],
): Promise<StartPoint | undefined> {
  let combined = first;
  for (const next of rest) combined &&= await join(git, name, combined, next);
  return combined;
}

async function join(git: Git, name: string, ours: StartPoint, theirs: StartPoint): Promise<StartPoint> {
  if (theirs.commit === ours.commit || (await git.isAncestor(theirs.commit, ours.commit))) return ours;
  const inherited =
    (ours.inherited ?? theirs.inherited) && uniq([ours, theirs].flatMap((each) => each.inherited ?? []));
  const bases = uniq([ours, theirs].flatMap((each) => each.bases ?? []));
  const joined = {
    ...ours,
    bases,
    difference: undefined,
    source: `${ours.source} + ${theirs.source}`,
    isExact: true,
    inherited,
  };
  if (await git.isAncestor(ours.commit, theirs.commit))
    return { ...joined, source: theirs.source, commit: theirs.commit };
  const { tree, conflicts } = await mergeTrees(git, ours.commit, theirs.commit);
  if (conflicts) {
    throw new SpinneyError(
      'conflict',
      `${name} cannot start: ${theirs.source} conflicts with ${ours.source} in ${plural(conflicts.length, 'file')}.`,
      'Have one of them need the other, or merge one and run "spinney sync" on the other.',
      conflicts,
    );
  }
  const message = `Merge ${joined.source} for ${name}`;
  return { ...joined, commit: await writeCommit(git, { tree, parents: [ours.commit, theirs.commit], message }) };
}
