import { availableAgents } from '../../agents/launch.ts';
import { approve } from '../../config/trust.ts';
import type { Handler } from '../request.ts';

export const agents: Handler<'agents'> = async (request) => ({
  agents: await availableAgents(await request.settings(), request.env, request.workspace.project.root),
});

export const trust: Handler<'trust'> = async (request) => {
  const settings = await request.settings();
  await approve(request.workspace.project, settings);
  return { approved: settings.needsTrust };
};
