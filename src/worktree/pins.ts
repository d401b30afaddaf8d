import { join } from 'node:path';
import { readIfPresent } from '../base/files.ts';
import { BOOKKEEPING } from '../git/commits.ts';
import type { Git } from '../git/git.ts';
import { surviving } from '../git/refs.ts';
import { treeOf } from '../git/trees.ts';
import { adminDir, hasOurAdmin } from './admin.ts';
import { withIndexCopy } from './changes.ts';
import type { Landing, Removal } from './records.ts';
import type { Repository } from './repository.ts';

/** Files in the admin folder that name commits which an unfinished operation still needs. */
const OPERATION_HEADS = [
  'MERGE_HEAD',
  'MERGE_AUTOSTASH',
  'CHERRY_PICK_HEAD',
  'REBASE_HEAD',
  'rebase-merge/autostash',
  'rebase-merge/orig-head',
  'rebase-merge/onto',
  'rebase-apply/autostash',
  'rebase-apply/orig-head',
];

function pinRef({ id }: Removal): string {
  return `refs/spinney/trash/${id}`;
}

export function landingPin({ id }: Landing): string {
  return `refs/spinney/merges/${id}`;
}

/** A tree that holds every blob of the index. It changes the index, so give it a copy. */
async function indexTree(git: Git): Promise<string> {
  const plain = await git.attempt(['write-tree']);
  if (plain.exitCode === 0) return plain.stdout.trim();
  // An index with conflicts has no tree, so each stage gets a folder of its own.
  const entries = await git.fields(['ls-files', '-z', '--stage']);
  const input = entries.map((entry) => entry.replace(/ (\d)\t/, ' 0\tstage-$1/')).join('\0');
  await git.run(['read-tree', '--empty']);
  await git.run(['update-index', '-z', '--index-info'], { input });
  return git.run(['write-tree']);
}

async function commitsIn(git: Git, admin: string): Promise<string[]> {
  const heads = await Promise.all(OPERATION_HEADS.map((file) => readIfPresent(join(admin, file))));
  const named = heads.join('\n').match(/^[0-9a-f]{40,}$/gm) ?? [];
  const head = await git.commitOf('HEAD');
  // On a branch with no commits there is no reflog to walk.
  return head ? [head, ...named, ...(await git.lines(['rev-list', '--walk-reflogs', 'HEAD', '--']))] : named;
}

/**
 * Keeps `git gc` from collecting what a trashed worktree refers to, with one commit: its tree is the index, and its
 * parents are the branch and every commit that the worktree has stood on.
 */
export async function pin(repository: Repository, removal: Removal): Promise<void> {
  const { project, git } = repository;
  const { worktree, branchTip } = removal;
  const tip = branchTip ?? worktree.base;
  const admin = adminDir(project, worktree);
  // Through the admin folder, since the checkout may be gone.
  const inAdmin = git.with({ GIT_DIR: admin });
  const [tree, visited] = (await hasOurAdmin(project, worktree))
    ? await Promise.all([withIndexCopy(repository, worktree, indexTree, inAdmin), commitsIn(inAdmin, admin)])
    : [await treeOf(git, tip), []];
  const { collected } = worktree;
  const given = await surviving(git, collected ? [collected.tip, collected.after] : []);
  const parents = [...new Set([tip, ...visited, ...given])].flatMap((commit) => ['-p', commit]);
  const input = `Spinney trash: ${worktree.name}\n`;
  const commit = await git.with(BOOKKEEPING).run(['commit-tree', '--no-gpg-sign', ...parents, tree], { input });
  await git.run(['update-ref', pinRef(removal), commit]);
}

export async function unpin(git: Git, removal: Removal): Promise<void> {
  await git.run(['update-ref', '-d', pinRef(removal)]);
}
