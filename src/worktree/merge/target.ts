import { SpinneyError } from '../../base/errors.ts';
import type { Git } from '../../git/git.ts';
import type { TargetTips } from '../../git/refs.ts';
import { tipsOf } from '../../git/refs.ts';
import type { Worktree } from '../records.ts';

/** A target branch at one moment. */
export interface Target extends TargetTips {
  name: string;
  /** The local branch's tip, or the remote's where there is no local one yet. */
  commit: string;
}

/** `naming` is the command, up to the option that names a branch. */
export function chooseTarget({ name, branch, target }: Worktree, named: string | undefined, naming: string): string {
  const chosen = named ?? target;
  if (chosen !== null && chosen !== branch) return chosen;
  throw new SpinneyError(
    'no-target',
    chosen ? `${chosen} is the branch of ${name} itself.` : `${name} has no target: it started from a detached HEAD.`,
    `Name the branch: ${naming} BRANCH`,
  );
}

/** `hint` says what to do if there is no such branch. */
export async function readTarget(git: Git, name: string, hint: string): Promise<Target> {
  const tips = await tipsOf(git, name);
  const commit = tips.local ?? tips.remote?.commit;
  if (!commit) throw new SpinneyError('unknown-ref', `There is no branch "${name}".`, hint);
  return { ...tips, name, commit };
}
