export { AGENT_METHODS, type HookReport } from '../methods/agents.ts';
