import { DEFAULTS } from '../../config/settings.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { freeName } from './names.ts';
import type { Session } from './session.ts';
import type { Sessions } from './sessions.ts';

/** For a worktree without a pane: brings back the session that it had, or else gives it a shell. */
export async function giveStoppedSession(sessions: Sessions, worktree: Worktree): Promise<Session> {
  const name = freeName(sessions, worktree.name);
  const own = sessions.closed.filter(({ worktreeId }) => worktreeId === worktree.id);
  const closed = own.findLast((record) => record.name === worktree.name) ?? own.at(-1);
  if (closed) return sessions.reopen(closed, name);
  const session = sessions.draft({
    name,
    agent: 'shell',
    command: [process.env.SHELL || '/bin/sh'],
    prompt: null,
    pendingArgs: [],
    worktreeId: worktree.id,
    subfolder: '',
    scrollback: DEFAULTS.scrollback,
  });
  await sessions.add(session);
  return session;
}
