import { once } from 'node:events';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { loanFile } from '../../guard/loans.ts';
import { createSession } from '../create-session.ts';
import { removeWithSessions, stopSession } from '../lifecycle.ts';
import { callerOf } from '../lineage.ts';
import { type Request, withLock } from '../request.ts';
import type { Session } from '../sessions/session.ts';

const SUBAGENT = 'subagent';
/** Claude Code names a subagent's worktree so. Any other is for the conversation itself, and outlasts the turn. */
const SUBAGENT_NAME = /^agent-\w+$/;

/** The subagent lives in Claude Code's own process. This keeps its pane open, and so its worktree locked. */
const PLACEHOLDER = [
  '/bin/sh',
  '-c',
  `printf '\\033]7501;state=working\\007%s\\n' "$0"; stty raw -echo; exec cat > /dev/null`,
  'Claude Code is working in this worktree, from its own pane. This one takes no input.',
];

function requireCaller(request: Request): Session {
  const caller = callerOf(request);
  if (caller) return caller;
  throw new SpinneyError('usage', 'Only an agent in one of our panes can ask for this.', 'Start it with: spinney new');
}

/** Ends the loan when the borrower is done, which Claude Code often does not say. Then the usual rules of an exit apply. */
function followLoan({ workspace, repository }: Request, borrower: Session, holder: Session, name: string): void {
  const { project, sessions, lock, log } = workspace;
  const end = async (): Promise<void> => {
    if (holder.releaseWorktree !== end) return;
    holder.releaseWorktree = undefined;
    sessions.off('change', endIfDone);
    // If its work is kept, a resume starts a real agent on it.
    const { agent, command, profile } = borrower.record;
    Object.assign(holder.record, { agent, command: profile ? command : command.slice(0, 1), profile });
    await rm(loanFile(project.stateDir, borrower.record.id, name), { force: true });
    await lock.mutate(repository, async (held) => {
      await held.hold.claim(holder.record.worktreeId);
      const { worktree } = holder;
      if (!worktree || !holder.isRunning) return sessions.save();
      if (workspace.sessions.isLastInWorktree(holder))
        await removeWithSessions(workspace, held, worktree, { cause: 'exit' });
      await stopSession(workspace, holder);
    });
  };
  const endIfDone = (): void => {
    const isDone = !borrower.isAlive || !holder.isRunning || (SUBAGENT_NAME.test(name) && borrower.state === 'idle');
    if (isDone) end().catch((error: unknown) => log.error(`cleaning up ${name}`, error));
  };
  holder.releaseWorktree = end;
  sessions.on('change', endIfDone);
}

/** Makes a child session whose worktree the calling agent may use. Returns its path once it is set up. */
export async function lend(request: Request, name: string): Promise<string> {
  const { workspace, signal } = request;
  const borrower = requireCaller(request);
  // Only a subagent's name is sure to be free and well formed. Another serves as a prompt does, to make one from.
  const naming = SUBAGENT_NAME.test(name) ? { name } : { prompt: name };
  const holder = await withLock(request, (held) =>
    createSession(held, { ...naming, command: PLACEHOLDER, asChild: true }),
  );
  Object.assign(holder.record, { agent: SUBAGENT, prompt: null });
  const { path } = holder.requireWorktree('lend');
  const loanName = holder.record.name;
  const file = loanFile(workspace.project.stateDir, borrower.record.id, loanName);
  await mkdir(dirname(file), { recursive: true });
  await rm(file, { force: true });
  await symlink(path, file);
  followLoan(request, borrower, holder, loanName);
  await workspace.sessions.save();
  while (holder.isAlive && holder.pid === null) await once(workspace.sessions, 'change', { signal });
  if (holder.isAlive) return path;
  throw new SpinneyError(
    'not-running',
    `${loanName} ended before it was set up.`,
    `See why: spinney capture ${loanName}`,
  );
}

export async function takeBack({ workspace }: Request, path: string): Promise<void> {
  for (const session of workspace.sessions.all) if (session.worktree?.path === path) await session.releaseWorktree?.();
}
