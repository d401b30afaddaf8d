import * as z from 'zod';
import type { Activity } from '../activity.ts';
import { flag, method, session, text } from './declare.ts';

/**
 * What `spinney hook` passes on from an agent's hook. The rest of the payload may be large, and private. It is open,
 * since a running agent reports through whichever build is installed now.
 */
const hookReport = z.object({
  event: text,
  /** How a session started, or what a notification is about. */
  kind: text.optional(),
  conversation: text.optional(),
  transcript: text.optional(),
  /** The agent's own id for the turn, and what began that. */
  turn: text.optional(),
  prompt: text.optional(),
  /** A subagent of it is still at work. */
  hasLiveChildren: flag,
});
export type HookReport = z.infer<typeof hookReport>;

export const AGENT_METHODS = {
  /** The agents that can start now, the default one first. */
  agents: method().returns<{ agents: string[] }>(),
  activity: method({ session }).returns<Activity & { name: string; path: string }>(),
  /** `context` is what the model should be told. */
  hook: method({ session, report: hookReport }).returns<{ context: string | null }>(),
  /** Claude Code wants a worktree for a subagent of the caller, or is done with the one at a path. */
  lendWorktree: method({ name: text }).returns<{ path: string }>(),
  returnWorktree: method({ path: text }).returns<null>(),
};
