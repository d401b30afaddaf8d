import { SpinneyError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Git } from '../git/git.ts';
import { requireNewEnough } from '../git/version.ts';
import { adviceOnBroken, problemWith } from './admin.ts';
import { checkClashes } from './doctor/clashes.ts';
import { type Finding, passed } from './doctor/finding.ts';
import { checkGitHooks } from './doctor/git-hooks.ts';
import { chooseHome, type HomeSettings } from './home.ts';
import type { Repository } from './repository.ts';

export type { Finding } from './doctor/finding.ts';
export { missingHooksFolder } from './doctor/git-hooks.ts';

/** Changes nothing, and runs git in the main checkout only. */
export async function examine(repository: Repository, settings: HomeSettings): Promise<Finding[]> {
  const worktrees = await checkWorktrees(repository);
  if (!repository.project.hasGit) return worktrees;
  const version = await checkGitVersion(repository.git);
  const hooks = version.level === 'ok' ? [await checkGitHooks(repository)] : [];
  const { folder } = await chooseHome(repository.project, settings);
  return [version, ...worktrees, ...hooks, ...(await checkClashes(repository.project, folder))];
}

async function checkGitVersion(git: Git): Promise<Finding> {
  const check = 'git';
  try {
    return passed(check, `git ${await requireNewEnough(git)} is new enough.`);
  } catch (error) {
    if (error instanceof SpinneyError) return { check, level: 'problem', message: error.message, fix: error.hint };
    throw error;
  }
}

async function checkWorktrees({ project, ledger }: Repository): Promise<Finding[]> {
  const check = 'worktrees';
  const findings: Finding[] = [];
  for (const worktree of ledger.worktrees) {
    const problem = await problemWith(project, worktree);
    if (!problem) continue;
    findings.push({
      check,
      level: 'problem',
      message: `The worktree of ${worktree.name} is broken: ${problem}.`,
      fix: await adviceOnBroken(project, worktree),
    });
  }
  return findings.length > 0
    ? findings
    : [passed(check, `${plural(ledger.worktrees.length, 'worktree')}, none broken.`)];
}
