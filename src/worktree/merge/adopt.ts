import { SpinneyError } from '../../base/errors.ts';
import { writeCommit } from '../../git/commits.ts';
import { currentBranch } from '../../git/refs.ts';
import { treeOf } from '../../git/trees.ts';
import { problemWith, unfinishedOperation } from '../admin.ts';
import type { Landing, Worktree } from '../records.ts';
import type { Repository } from '../repository.ts';
import { unadoptedBy } from './landed.ts';
import { adoptSnapshot, requireFinished, type Snapshot } from './snapshot.ts';

/**
 * Puts a snapshot that has landed into its worktree's history. Without it there, whatever the session has removed
 * since would stay in the target. Returns whether that is settled.
 */
export async function adoptLanded(
  repository: Repository,
  worktree: Worktree,
  landing: Landing,
  snapshot: Snapshot,
): Promise<boolean> {
  const { ledger } = repository;
  // After an undo, that commit would make the work pass for merged.
  if (!ledger.landings.some(({ id }) => id === landing.id)) return true;
  if (!(await adoptSnapshot(repository, worktree, snapshot)) && !(await joinTo(repository, worktree, snapshot)))
    return false;
  const record = ledger.landings.find(({ id }) => id === landing.id);
  if (record?.unadopted) await ledger.commit({ record: { ...record, unadopted: undefined } });
  return true;
}

/** For an agent that has committed meanwhile. Its files are the later ones, so they and its index stay as they are. */
async function joinTo(repository: Repository, worktree: Worktree, { head, tip }: Snapshot): Promise<boolean> {
  const { project } = repository;
  if ((await problemWith(project, worktree)) || (await unfinishedOperation(project, worktree))) return false;
  const git = repository.git.at(worktree.path);
  const now = await git.commitOf('HEAD');
  if (!now || now === head) return false;
  if (await git.isAncestor(tip, now)) return true;
  // What it has checked out is other work, whose lack of these files is no removal.
  if ((await currentBranch(git)) !== worktree.branch && !(await git.isAncestor(head, now))) return false;
  const message = `Join the work of ${worktree.name} that has landed`;
  const joined = await writeCommit(git, { tree: await treeOf(git, now), parents: [now, tip], message });
  return (await git.attempt(['update-ref', '-m', 'spinney: landed', 'HEAD', joined, now])).exitCode === 0;
}

export function hasUnadopted({ ledger }: Repository, worktree: Worktree): boolean {
  return ledger.landings.some((landing) => landing.unadopted && landing.worktree.id === worktree.id);
}

/** Adopts what earlier merges could not, as when the server was killed. Call it before the next snapshot. */
export async function adoptEarlierLandings(repository: Repository, worktree: Worktree): Promise<void> {
  const { git } = repository;
  if (!hasUnadopted(repository, worktree)) return;
  const { head } = await requireFinished(repository, worktree);
  for (const landing of await unadoptedBy(repository, worktree, head)) {
    const snapshot = { ...landing.unadopted, tree: await treeOf(git, landing.unadopted.tip) };
    if (await adoptLanded(repository, worktree, landing, snapshot)) continue;
    throw new SpinneyError(
      'busy',
      `${worktree.name} could not be given the commit that its last merge made of its files.`,
      `Let any git command there finish, see that it is on ${worktree.branch}, and try again.`,
    );
  }
}
