import { availableAgents } from '../../agents/launch.ts';
import { readActivity } from '../../guard/activity.ts';
import type { Handler } from '../rpc/handler.ts';
import { deliver } from './deliver.ts';
import { promptAgent } from './prompt.ts';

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

export const send: Handler<'send'> = async ({ sessions }, request, { session, text, enter }) => {
  await deliver(sessions, request, sessions.require(session), text, enter ? 'line' : 'keys');
  return null;
};

export const prompt: Handler<'prompt'> = async ({ sessions, launcher }, request, { session, text }) => {
  await promptAgent(sessions, launcher, request, sessions.require(session), text);
  return null;
};
