import { basename, join } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { exists } from '../base/files.ts';
import { hooksFolder } from '../base/project.ts';
import { nonEmptyLines } from '../base/text.ts';
import { type GitResult, splitFields } from '../git/result.ts';
import { adminNamedBy, lockReason, mark } from './admin.ts';
import { forgetEnvrcs } from './environment/direnv.ts';
import { gitWithHooks } from './environment/environment.ts';
import { linkGitCryptKeys } from './git-crypt.ts';
import { GitHooks } from './git-hooks.ts';
import type { Worktree } from './records.ts';
import { type Repository, unlockedIfStuck } from './repository.ts';
import { strangersCommits } from './strangers.ts';

const SETTINGS = '^(checkout\\.workers|core\\.hookspath|hook\\..*\\.event)$';
const NO_HOOKS_FOLDER = ['-c', 'core.hooksPath=/dev/null'];

function requireDone({ exitCode, stdout, stderr }: GitResult, { name }: Worktree): void {
  if (exitCode === 0) return;
  throw new SpinneyError(
    'git-failed',
    `git could not make a worktree for ${name}, so nothing was started.`,
    'Put right what git reports, then try again. A post-checkout hook or a filter is the usual cause.',
    nonEmptyLines(stdout + stderr),
  );
}

// `git worktree add` in its three steps, so that filters have their keys, the hook has the worktree's environment, and
// only the first step needs the lock.

/** Makes the branch, and a folder with no files in it. Git cannot do two of these at once. */
export async function addWorktree({ project, git, hold, signal }: Repository, planned: Worktree): Promise<Worktree> {
  const { path, branch, base } = planned;
  const options = ['--quiet', '--no-checkout', '--no-track', '--lock', '--reason', lockReason(planned), '-b', branch];
  const adding = git.attempt(['worktree', 'add', ...options, '--', path, base], { runsHooks: true, signal });
  requireDone(await unlockedIfStuck(hold, adding), planned);
  const worktree = { ...planned, adminId: basename((await adminNamedBy(path)) ?? '') };
  await mark(project, worktree);
  return worktree;
}

export async function checkOut(repository: Repository, worktree: Worktree): Promise<void> {
  const { project, git, signal } = repository;
  const [found = ''] = await Promise.all([
    git.ask(['config', '-z', '--name-only', '--get-regexp', SETTINGS]),
    linkGitCryptKeys(project, worktree),
  ]);
  const settings = splitFields(found);
  // Git checks out on one core unless told otherwise. A user who has chosen, as for a spinning disk, is obeyed.
  const parallel = settings.includes('checkout.workers') ? [] : ['-c', 'checkout.workers=0'];
  const there = git.at(worktree.path);
  const reset = [...parallel, ...there.withoutOwnHooks, 'reset', '--hard', '--quiet', '--no-recurse-submodules'];
  const fromMs = Date.now();
  requireDone(await there.attempt(reset, { runsHooks: true, signal }), worktree);
  worktree.checkedOut = { fromMs, toMs: Date.now() };
  await forgetEnvrcs(repository, worktree);

  const mayHaveHook = settings.some((key) => key !== 'checkout.workers');
  if (mayHaveHook || (await exists(join(hooksFolder(project), 'post-checkout'))))
    await runPostCheckout(repository, worktree);
}

/** Only if the main checkout has that hook: no one was asked about one that came with the branch. */
async function runPostCheckout(repository: Repository, worktree: Worktree): Promise<void> {
  // A hook such as lefthook's runs what the checkout says, and with no setup no one was asked about that.
  if (worktree.noSetup && (await strangersCommits(repository.git, worktree.base, ['HEAD'])).length > 0) return;
  const hooks = await GitHooks.find(repository, worktree);
  const args = ['post-checkout', '--', '0'.repeat(worktree.base.length), worktree.base, '1'];
  const git = await gitWithHooks(repository, worktree);
  const run = (options: string[]): Promise<GitResult> =>
    git.attempt([...options, 'hook', 'run', '--ignore-missing', ...args], {
      runsHooks: true,
      signal: repository.signal,
    });
  // Newer gits also run hooks that are set in the config.
  const ran = hooks.inMain.includes('post-checkout') ? hooks.runIn(worktree.path, run) : run(NO_HOOKS_FOLDER);
  requireDone(await ran, worktree);
}
