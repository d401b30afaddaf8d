import { SpinneyError } from '../../base/errors.ts';
import type { Settings } from '../../config/settings.ts';
import { currentBranch } from '../../git/refs.ts';
import { commitCurrentWork } from '../../worktree/children/current-work.ts';
import type { StartPoint } from '../../worktree/create/start-point.ts';
import type { Repository } from '../../worktree/repository.ts';
import { requireHealthy } from '../../worktree/store/health.ts';
import { agentOf } from '../agents/conversation.ts';
import { type Caller, callingAgent } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';

export interface Nesting {
  parent?: Session;
  depth: number;
}

/** Where a new session belongs. A task is its caller's child even if the caller is the user's shell. */
export function nestingOf(caller: Caller, { maxDepth }: Settings, isTask = false): Nesting {
  const parent = isTask ? caller.session() : callingAgent(caller);
  const depth = parent ? parent.record.depth + 1 : 0;
  if (depth <= maxDepth) return { parent, depth };
  throw new SpinneyError(
    'too-deep',
    `${parent?.record.name} may not start sessions: they would be nested ${depth} deep, and the limit is ${maxDepth}.`,
    'Do this work in the session itself, or have the user raise the "maxDepth" setting.',
  );
}

/** The parent's current work, uncommitted files included. Undefined if its child is to start like any session. */
export async function startFromParent(repository: Repository, parent: Session): Promise<StartPoint | undefined> {
  const { worktree } = parent;
  const { name } = parent.record;
  if (worktree) await requireHealthy(repository.project, worktree);
  const target = worktree ? worktree.branch : await branchOfMainCheckout(repository, parent);
  if (!target) return undefined;
  const commit = await repository.locks.unlocked(() => commitCurrentWork(repository, { name, worktree }));
  return { commit, target, source: `the current work of ${name}`, isExact: true, inherited: [commit] };
}

/** Null unless an agent's child can start from the main checkout. The user's shell there is like any other terminal. */
async function branchOfMainCheckout(repository: Repository, { record }: Session): Promise<string | null> {
  const { hasGit, bare } = repository.project;
  if (!hasGit || bare || (record.depth === 0 && agentOf(record).isShell)) return null;
  // A hook chooses its own start.
  if ((await repository.hooks()).WorktreeCreate || !(await repository.git.commitOf('HEAD'))) return null;
  return currentBranch(repository.git);
}
