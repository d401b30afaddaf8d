import type { SessionRecord } from '../sessions/records.ts';
import type { Workspace } from './workspace.ts';

/**
 * Of an open session, or else of one that has been cleaned up. A record stays the same object when its session is
 * closed, and a new session of that name gets another.
 */
export function requireAnyRecord(workspace: Workspace, nameOrId: string): SessionRecord {
  const { sessions } = workspace;
  return sessions.find(nameOrId)?.record ?? sessions.findClosed(nameOrId) ?? workspace.requireSession(nameOrId).record;
}
