import { availableAgents } from '../../agents/launch.ts';
import { readActivity } from '../../guard/activity.ts';
import { lend, takeBack } from '../agents/loans.ts';
import type { Handler } from '../request.ts';

export const agents: Handler<'agents'> = async (request) => ({
  agents: await availableAgents(await request.settings(), request.env, request.workspace.project.root),
});

export const hook: Handler<'hook'> = async ({ workspace }, { session: id, report }) => {
  const session = workspace.sessions.find(id);
  return { context: (session && (await session.watch?.onHook(report))) ?? null };
};

export const activity: Handler<'activity'> = async ({ workspace }, { session }) => {
  const { project } = workspace;
  const { id, name, worktreeId } = workspace.sessions.requireRecord(session);
  const path = workspace.ledger.find(worktreeId)?.path ?? project.root;
  return { name, path, ...(await readActivity(project.stateDir, id)) };
};

export const lendWorktree: Handler<'lendWorktree'> = async (request, { name }) => ({ path: await lend(request, name) });

export const returnWorktree: Handler<'returnWorktree'> = async (request, { path }) => {
  await takeBack(request, path);
  return null;
};
