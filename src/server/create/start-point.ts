import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { chooseStartPoint, type StartPoint } from '../../worktree/create/start-point.ts';
import type { Repository } from '../../worktree/repository.ts';
import { startFromParent } from '../children/parent.ts';
import { type CodeUse, codeOf } from '../project/trusted-code.ts';
import type { Session } from '../sessions/session.ts';

/** A child starts from its parent's work, unless told otherwise. */
export async function chooseStart(
  repository: Repository,
  settings: Settings,
  from?: string,
  parent?: Session,
): Promise<StartPoint> {
  const inherited = parent && from === undefined ? await startFromParent(repository, parent) : undefined;
  return inherited ?? startPointFor(repository, settings, from);
}

export async function startPointFor(
  { project, git }: Repository,
  settings: Settings,
  from?: string,
): Promise<StartPoint> {
  if (project.hasGit) return chooseStartPoint(git, settings.target, from);
  if (settings.hooks?.WorktreeCreate && from === undefined) return { commit: '', target: null, source: '' };
  throw new SpinneyError(
    'not-a-repository',
    `${project.root} is not a git repository.`,
    'Use a host with --host, set "hooks.WorktreeCreate" and leave out --from, or start a plain session with --no-worktree.',
  );
}

/** Where a start's code came from. */
export function originOf(start: StartPoint, parent?: Session): Omit<CodeUse, 'setsUp'> {
  const parents = start.inherited && parent?.worktree;
  const { commit, source } = start;
  return parents ? { ...codeOf(parents), source } : { commit, source, isOnTarget: !start.isExact && !start.inherited };
}
