import { once } from 'node:events';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { dirname } from 'node:path';
import { availableAgents } from '../../agents/launch.ts';
import { SpinneyError } from '../../base/errors.ts';
import { readActivity } from '../../guard/activity.ts';
import { subagentWorktreeLink } from '../../guard/project-paths.ts';
import { planSession } from '../create/plan.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { SUBAGENT } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import { loanOf, releaseWhenDone, SUBAGENT_NAME } from './subagent-worktrees.ts';

/** The subagent lives in Claude Code's own process. This keeps its pane open, and so its worktree locked. */
const PLACEHOLDER = [
  '/bin/sh',
  '-c',
  `printf '\\033]7501;state=working\\007%s\\n' "$0"; stty raw -echo; exec cat > /dev/null`,
  'Claude Code is working in this worktree, from its own pane. This one takes no input.',
];

export const agents: Handler<'agents'> = async ({ project }, { settings, env }) => ({
  agents: await availableAgents(await settings(), env, project.root),
});

export const hook: Handler<'hook'> = async ({ sessions }, _, { session, report }) => ({
  context: (await sessions.find(session)?.watch?.onHook(report)) ?? null,
});

export const activity: Handler<'activity'> = async ({ project, sessions }, { repository }, { session }) => {
  const { id, name, worktreeId } = sessions.requireRecord(session);
  const path = repository.store.find(worktreeId)?.path ?? project.root;
  return { name, path, ...(await readActivity(project.stateDir, id)) };
};

/** Makes a child session whose worktree the calling agent may use. Answers once that is set up. */
export const lendWorktree: Handler<'lendWorktree'> = async (services, request, { name: wanted }) => {
  const { project, sessions, launcher } = services;
  const borrower = request.session();
  if (!borrower) {
    const message = 'Only an agent in one of our panes can ask for this.';
    throw new SpinneyError('usage', message, 'Start it with: spinney new');
  }
  // Only a subagent's name is sure to be free and well formed. Another serves as a prompt does, to make one from.
  const naming = SUBAGENT_NAME.test(wanted) ? { name: wanted } : { prompt: wanted };
  const params = { ...naming, command: PLACEHOLDER, asChild: true };
  const beforeStart = (session: Session): void => {
    const { name } = Object.assign(session.record, { agent: SUBAGENT, prompt: null });
    const file = subagentWorktreeLink(project.stateDir, borrower.record.id, name);
    void loanOf(session).set('loan', { borrower: borrower.record.id, wanted, name, file });
  };
  const create = async (held: Caller): Promise<Session> => {
    const session = await launcher.create(held, await planSession(sessions, held, params), { beforeStart });
    releaseWhenDone(services, request.repository, session);
    return session;
  };
  // The call is made again if the server that it first reached has gone.
  const isForThisCall = (session: Session): boolean => {
    const loan = loanOf(session).get('loan');
    return loan?.borrower === borrower.record.id && loan.wanted === wanted;
  };
  const holder = sessions.all.find(isForThisCall) ?? (await withLock(request, create));
  const { path } = holder.requireWorktree('lend');
  const { name } = holder.record;
  const file = subagentWorktreeLink(project.stateDir, borrower.record.id, name);
  await mkdir(dirname(file), { recursive: true });
  await rm(file, { force: true });
  await symlink(path, file);
  while (holder.isAlive && holder.pid === null) await once(sessions, 'change', { signal: request.signal });
  if (holder.isAlive) return { path };
  throw new SpinneyError('not-running', `${name} ended before it was set up.`, `See why: spinney capture ${name}`);
};

export const returnWorktree: Handler<'returnWorktree'> = async ({ sessions }, _, { path }) => {
  for (const session of sessions.all) if (session.worktree?.path === path) await session.releaseWorktree?.();
};
