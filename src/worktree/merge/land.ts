import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { ObjectStore } from '../../git/object-store.ts';
import { type Carried, carryCommits } from '../../git/submodules.ts';
import { changesToFollow, dependentsOf } from '../children/retarget.ts';
import type { Repository } from '../repository.ts';
import { updateWorktree } from '../store/admin-folder.ts';
import type { Landing, Worktree } from '../store/records.ts';
import { entryFor } from '../store/worktree-store.ts';
import type { BuildOptions, BuiltMerge } from './build-landing.ts';
import { keepForUndo } from './copied-work.ts';
import { checkoutOf, findReplaced, type Move, type Moved, moveTarget } from './move-target.ts';
import { describeLanded, holdersOf, landedFiles } from './past-merges.ts';

interface Arrival {
  order: BuildOptions;
  built: BuiltMerge;
  queueItem: string;
}

export interface Landed {
  landing: Landing;
  /** The files that its own work changed. */
  files: string[];
}

/** The dependents that go along to where a worktree's work lands. The one whose branch that is cannot. */
function followersOf({ store }: Repository, worktree: Worktree, target: string): Worktree[] {
  return dependentsOf(store, worktree).filter(({ branch }) => branch !== target);
}

/** Journals each merge of a stack, and moves the target to the last. Gives nothing if someone else has moved it first. */
export async function land(
  repository: Repository,
  stack: Arrival[],
): Promise<(Moved & { landed: Landed[] }) | undefined> {
  const { project, git, store } = repository;
  const [target, top] = [stack[0]?.order.target, stack.at(-1)?.built.after];
  if (!target || !top) return { landed: [] };
  // History and undo go by the time, so no two have the same.
  const firstMs = Date.now() - stack.length + 1;
  const landed = await Promise.all(stack.map((arrival, index) => describe(repository, arrival, firstMs + index)));
  const landings = landed.map(({ landing }) => landing);
  const worktrees = landings.map(({ worktree }) => worktree);
  const replaced = await findReplaced(repository, target.name, worktrees, top);
  for (const landing of landings) landing.replaced = replaced;
  // These are saved with the entries.
  for (const { worktree, copied, sharers = [], after } of landings)
    for (const holder of copied ? [worktree, ...sharers.flatMap((id) => store.find(id) ?? [])] : [])
      holder.landedAs = [...holder.landedAs, after];
  await store.rewrite(
    [],
    landings.map((landing) => ({ ...landing, underWay: { step: 'merge' } })),
  );
  const move: Move = {
    target: target.name,
    expected: target.local,
    commit: top,
    isBack: false,
    verb: 'merge',
    replaced,
  };
  let moved: Moved | undefined;
  try {
    if (replaced) for (const { id } of landings) await keepForUndo(project, git, id, replaced);
    moved = await moveTarget(repository, move);
  } finally {
    if (!moved) await store.rewrite(landings, []);
    if (!moved && replaced) for (const { id } of landings) await new ObjectStore(project, git).drop(id);
  }
  if (!moved) return undefined;
  // The work has landed, so a full disk must not fail the merge now. The next server would settle these entries.
  await store.rewrite([], landings).catch(() => {});
  return { ...moved, landed };
}

async function describe(repository: Repository, { order, built, queueItem }: Arrival, atMs: number): Promise<Landed> {
  const { worktree, target, work } = order;
  const { after, upstream, firstCopied, count } = built;
  const landing: Landing = {
    ...entryFor(worktree, repository.asker),
    time: new Date(atMs).toISOString(),
    kind: 'merge',
    target: target.name,
    before: target.commit,
    after,
    upstream,
    copied: firstCopied ? { first: firstCopied, last: work.tip } : undefined,
    unadopted: work.tip === work.head ? undefined : { head: work.head, tip: work.tip },
    queueItem,
    dependants: followersOf(repository, worktree, target.name).map(({ id }) => id),
  };
  const [files, sharers] = await Promise.all([
    landedFiles(repository.git, landing),
    // Afterwards there is no telling these from sessions that got the commits from the target.
    work.history.commits.length === 0 ? [] : holdersOf(repository, landing),
  ]);
  Object.assign(landing, { summary: describeLanded(count, files), sharers: sharers.map(({ id }) => id) });
  return { landing, files };
}

/** Sessions that were to merge into a worktree's branch follow its work to where that landed. */
export async function retargetDependents(repository: Repository, worktree: Worktree, target: string): Promise<void> {
  for (const dependent of followersOf(repository, worktree, target))
    await updateWorktree(repository, dependent, await changesToFollow(repository, dependent, worktree, target));
}

/** Gives the checkouts that will need them the submodules' commits that only the worktree has. Returns those submodules. */
export async function carrySubmodules(
  repository: Repository,
  { worktree, target }: BuildOptions,
  { gitlinks }: BuiltMerge,
): Promise<string[]> {
  const { project, git } = repository;
  if (gitlinks.length === 0) return [];
  const carry = (to: string): Promise<Carried> =>
    carryCommits(git.at(worktree.path), git.at(to), gitlinks, worktree.branch);
  const { carried, stranded } = await carry(project.root);
  const checkout = await checkoutOf(git, target.name);
  if (checkout && checkout !== project.root) await carry(checkout);
  if (stranded.length === 0) return carried;
  throw new SpinneyError(
    'unpushed-submodule',
    `${worktree.name} points at commits that exist only in its own copy of ${plural(stranded.length, 'submodule')}, so nothing was changed.`,
    'Push them from there, or check those submodules out in the main checkout. Then merge again.',
    stranded,
  );
}
