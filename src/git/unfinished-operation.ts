import { listIfPresent } from '../base/files.ts';
import type { Git } from './git.ts';

const UNFINISHED: Record<string, string> = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
  MERGE_HEAD: 'a merge',
  BISECT_LOG: 'a bisect',
};

/** These are refs, which need not be files. */
const UNFINISHED_PICKS = { CHERRY_PICK_HEAD: 'a cherry-pick', REVERT_HEAD: 'a revert' };

/** What git is in the middle of in the checkout with this admin folder, as in "a rebase". */
export async function unfinishedIn(git: Git, admin: string): Promise<string | undefined> {
  const files = await listIfPresent(admin);
  const [, operation] = Object.entries(UNFINISHED).find(([file]) => files.includes(file)) ?? [];
  // A pick that stops leaves its message.
  if (operation || !files.includes('MERGE_MSG')) return operation;
  for (const [ref, pick] of Object.entries(UNFINISHED_PICKS))
    if (await git.with({ GIT_DIR: admin }).commitOf(ref)) return pick;
  return undefined;
}
