import type { CheckoutStatus, Conflicts, SessionInfo } from '../protocol/model.ts';
import { StatusReader, UNKNOWN_STATUS } from '../worktree/status.ts';
import type { Request } from './request.ts';
import type { Session } from './sessions/session.ts';
import type { Workspace } from './workspace.ts';

const TASK_CHARACTERS = 200;
/** Git here knows nothing of a folder on a host. */
const ON_A_HOST: CheckoutStatus = { ...UNKNOWN_STATUS, dirty: null };

export function pathOf(workspace: Workspace, session: Session): string {
  return session.record.host?.path ?? session.worktree?.path ?? workspace.project.root;
}

export function describe(
  workspace: Workspace,
  session: Session,
  status: CheckoutStatus,
  conflicts: Conflicts = workspace.board.conflictsOf(session.record.worktreeId),
): SessionInfo {
  const { id, name, agent, exitCode, worktreeId, unseenSince, conversation, prompt, host } = session.record;
  const watch = session.watch;
  const { worktree } = session;
  return {
    name,
    host: host?.name ?? null,
    agent,
    state: worktree && status.problem ? 'broken' : session.state,
    pid: session.pid,
    exitCode,
    isolated: worktreeId !== null,
    path: pathOf(workspace, session),
    target: worktree?.target ?? null,
    ...(host ? ON_A_HOST : status),
    ...conflicts,
    port: worktree?.port?.first ?? null,
    parent: workspace.sessions.ancestorsOf(session)[0]?.record.name ?? null,
    guarded: watch?.isGuarded ?? false,
    unguarded: watch?.unguarded ?? null,
    detail: watch?.reading?.detail ?? null,
    unseen: unseenSince !== null,
    waitingSince: session.waitingSince,
    conversation: conversation?.id ?? null,
    task: prompt?.trimStart().slice(0, TASK_CHARACTERS).toWellFormed().replace(/\s+/g, ' ').trim() || null,
    id,
  };
}

/** Asks git now, not the sidebar's cache. */
export async function describeNow({ workspace, repository }: Request, session: Session): Promise<SessionInfo> {
  if (session.record.host) return describe(workspace, session, ON_A_HOST);
  const { worktree } = session;
  return describe(workspace, session, await new StatusReader(repository, worktree).read());
}
