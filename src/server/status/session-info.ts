import type { Project } from '../../base/project.ts';
import type { CheckoutStatus, Conflicts, SessionInfo } from '../../protocol/sessions/model.ts';
import { UNKNOWN_STATUS } from '../../worktree/status/status.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';

const TASK_CHARACTERS = 200;
/** Git here knows nothing of a folder on a host. */
const ON_A_HOST: CheckoutStatus = { ...UNKNOWN_STATUS, dirty: null };

/** A session as clients see it. */
export function describe(
  project: Project,
  sessions: Sessions,
  session: Session,
  status: CheckoutStatus,
  conflicts: Conflicts,
): SessionInfo {
  const { id, name, agent, exitCode, worktreeId, unseenSince, conversation, prompt, host } = session.record;
  const { watch, worktree } = session;
  return {
    name,
    host: host?.name ?? null,
    agent,
    state: worktree && status.problem ? 'broken' : session.state,
    pid: session.pid,
    exitCode,
    isolated: worktreeId !== null,
    path: session.pathIn(project),
    target: worktree?.target ?? null,
    ...(host ? ON_A_HOST : status),
    ...conflicts,
    port: worktree?.port?.first ?? null,
    parent: sessions.ancestorsOf(session)[0]?.record.name ?? null,
    guarded: watch?.hooks.isGuarded ?? false,
    unguarded: watch?.hooks.unguarded ?? null,
    detail: watch?.reading?.detail ?? null,
    unseen: unseenSince !== null,
    waitingSince: session.waitingSince,
    conversation: conversation?.id ?? null,
    task: prompt?.trimStart().slice(0, TASK_CHARACTERS).toWellFormed().replace(/\s+/g, ' ').trim() || null,
    id,
  };
}
