import { deliver } from '../agents/deliver.ts';
import { promptAgent } from '../agents/prompt.ts';
import type { Handler } from '../request.ts';

export const send: Handler<'send'> = async (request, { session, text, enter }) => {
  await deliver(request, request.workspace.sessions.require(session), text, enter ? 'line' : 'keys');
  return null;
};

export const prompt: Handler<'prompt'> = async (request, { session, text }) => {
  await promptAgent(request, request.workspace.sessions.require(session), text);
  return null;
};
