import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { commitsUpTo, mergeFrom, writeCommit } from '../../git/commits.ts';
import { changedFiles } from '../../git/trees.ts';
import { hasCommittedBrought } from '../merge/commit-work.ts';
import { describeAsOne } from '../merge/messages.ts';
import { replay } from '../merge/replay.ts';
import type { Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import type { Standing } from '../work.ts';

/** What a push sends. */
export interface Outgoing {
  head: string;
  /** HEAD, or copies of the session's own commits on top of what the remote has. */
  commit: string;
  /** How many commits that it started from are thus left behind. */
  leftBehind: number;
}

function carriesOthers({ name, target }: Worktree, count: number, why: string): SpinneyError {
  return new SpinneyError(
    'carries-commits',
    `${name} builds on ${plural(count, 'commit')} that ${why}, so nothing was pushed.`,
    `Push ${target ?? 'those'} first, or sync ${name} if they are no longer wanted. To publish them too: spinney push ${name} --with-base`,
  );
}

/** A pull request for it then holds just what review shows. With `withBase`, its branch goes as it is. */
export async function chooseOutgoing(
  repository: Repository,
  worktree: Worktree,
  { head, history, target }: Standing,
  { withBase, prompt }: { withBase?: boolean; prompt?: string },
): Promise<Outgoing> {
  const { git } = repository;
  if (await hasCommittedBrought(repository, worktree, history)) {
    throw new SpinneyError(
      'holds-local-files',
      `${worktree.name} has committed a file that setup brought from the main checkout, so nothing was pushed.`,
      `To make one commit of its work without that file, and push it: spinney push ${worktree.name} --commit`,
    );
  }
  const { base, bounds } = history;
  const asItIs = { head, commit: head, leftBehind: 0 };
  if (withBase || !base) return asItIs;
  const published = target?.remote?.commit;
  // Where nothing is known of any remote, it may be empty, and then all of the history has to go.
  if (!published && !(await git.run(['rev-list', '-1', '--remotes']))) return asItIs;
  const leftBehind = Number(await git.run(['rev-list', '--count', ...bounds, '--not', published ?? '--remotes', '--']));
  if (leftBehind === 0) return asItIs;
  if (!published) throw carriesOthers(worktree, leftBehind, 'no remote has');

  const [own, files] = await Promise.all([commitsUpTo(git, head, bounds), changedFiles(git, base, head)]);
  // The first gives the same copies each time. The second may have, as a squash, what the work builds on.
  for (const onto of new Set([(await git.ask(['merge-base', head, published])) ?? published, published])) {
    const { tree, conflicts } = await mergeFrom(git, base, onto, head);
    // The deletion of a file that only those commits have would vanish without a conflict.
    if (conflicts || (await changedFiles(git, onto, tree)).length < files.length) continue;
    const { tip, tree: reached, rest } = await replay(git, own, onto, true);
    const draft = { tree, parents: [tip], message: describeAsOne(worktree.name, rest, prompt) };
    return { head, commit: reached === tree ? tip : await writeCommit(git, draft), leftBehind };
  }
  throw carriesOthers(worktree, leftBehind, `${target?.remote?.name} lacks, and its work does not apply without them`);
}
