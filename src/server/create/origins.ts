// The starts that are more than a commit: a branch that exists, a pull request, or a checkout's uncommitted work.

import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { projectTarget } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { findBranch, startOnBranch } from '../../worktree/create/existing-branch.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import type { Repository } from '../../worktree/repository.ts';

/** Clients other than the command line have no parser to refuse these. */
export async function requireOneOrigin({ project, hooks }: Repository, params: Params<'new'>): Promise<void> {
  const { branch, pr, withChanges, from, after, plain, queue, issue } = params;
  const given = (options: Record<string, unknown>): string[] =>
    Object.keys(options).filter((name) => options[name] !== undefined && options[name] !== false);
  const [origin, ...others] = given({ '--branch': branch, '--pr': pr, '--with-changes': withChanges });
  if (!origin) return;
  if (withChanges && (queue || after !== undefined)) {
    const message = 'The uncommitted work could be different by the time that a queued task starts.';
    throw new SpinneyError('usage', message, 'Start it now, or commit that work and queue the task with --from HEAD.');
  }
  const places = { '--from': from, '--after': after, '--in': params.in, '--no-worktree': plain };
  const [rival] = [...others, ...given({ ...places, '--issue': pr === undefined ? undefined : issue })];
  if (rival)
    throw new SpinneyError('usage', `${origin} and ${rival} both say where to start.`, 'Give one or the other.');
  if (!project.hasGit)
    throw new SpinneyError('not-a-repository', `${project.root} is not a git repository.`, `Leave out ${origin}.`);
  if ((await hooks()).WorktreeCreate) {
    const message = `Your WorktreeCreate hook makes the worktrees here, so ${origin} cannot be used.`;
    throw new SpinneyError('usage', message, 'Start from a branch or a commit with --from.');
  }
}

export async function startOnNamedBranch(
  repository: Repository,
  settings: Settings,
  typed: string,
): Promise<StartPoint> {
  const target = await projectTarget(repository.git, settings.target);
  const chosen = await findBranch(repository.git, typed, target);
  if (chosen) return startOnBranch(repository, chosen, target);
  throw new SpinneyError(
    'unknown-ref',
    `There is no branch "${typed}", here or on a remote.`,
    'List the branches with "git branch --all". For a new branch, leave out --branch.',
  );
}
