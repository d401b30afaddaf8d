import { SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import type { Git } from '../../git/git.ts';
import { requireNewEnough } from '../../git/version.ts';
import { chooseWorktreeDir, type WorktreeDirSettings } from '../create/worktree-dir.ts';
import type { Repository } from '../repository.ts';
import { brokenError } from '../store/health.ts';
import { checkClashes } from './clashes.ts';
import { type Finding, passed } from './finding.ts';
import { checkGitHooks } from './git-hooks.ts';

/** Changes nothing, and runs git in the main checkout only. */
export async function diagnose(repository: Repository, settings: WorktreeDirSettings): Promise<Finding[]> {
  const worktrees = await checkWorktrees(repository);
  if (!repository.project.hasGit) return worktrees;
  const version = await checkGitVersion(repository.git);
  const hooks = version.level === 'ok' ? [await checkGitHooks(repository)] : [];
  const { folder } = await chooseWorktreeDir(repository.project, settings);
  return [version, ...worktrees, ...hooks, ...(await checkClashes(repository.project, folder))];
}

function failed(check: string, { message, hint }: SpinneyError): Finding {
  return { check, level: 'problem', message, fix: hint };
}

async function checkGitVersion(git: Git): Promise<Finding> {
  try {
    return passed('git', `git ${await requireNewEnough(git)} is new enough.`);
  } catch (error) {
    if (error instanceof SpinneyError) return failed('git', error);
    throw error;
  }
}

async function checkWorktrees({ project, store: { worktrees } }: Repository): Promise<Finding[]> {
  const errors = await Promise.all(worktrees.map((worktree) => brokenError(project, worktree)));
  const findings = errors.flatMap((error) => (error ? failed('worktrees', error) : []));
  return findings.length > 0
    ? findings
    : [passed('worktrees', `${plural(worktrees.length, 'worktree')}, none broken.`)];
}
