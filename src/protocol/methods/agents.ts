import * as z from 'zod';
import type { Activity } from '../activity.ts';
import { flag, method, session, text } from './declare.ts';

/** A call that an agent asks the user about. With `isCut`, its input was too large, and this is the start. */
const toolCall = z.object({
  tool: z.string(),
  input: z.record(z.string(), z.unknown()),
  cwd: z.string().optional(),
  isCut: flag,
});
export type ToolCall = z.infer<typeof toolCall>;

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
  model: text.optional(),
  /** A subagent of it is still at work. */
  hasLiveChildren: flag,
  /** What it said last, at the end of a turn. */
  message: z.string().optional(),
  call: toolCall.optional(),
  /** Where a command runs, from an agent whose requests do not say. */
  folder: z.string().optional(),
  /** A digest of a tool's command or file, which ties the end of a call to its request. */
  subject: text.optional(),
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
