import { randomUUID } from 'node:crypto';
import { type AgentChoice, resolveChoice } from './profiles.ts';

interface HostStart {
  /** Up to the prompt. */
  command: string[];
  /** The id by which it can be resumed. */
  conversation?: string;
}

/**
 * How to start an agent where Spinney is not installed, and so with no hooks and no MCP server.
 * `earlier` is the conversation of its last run, and whether it was seen at work in it.
 */
export function startOnHost(choice: AgentChoice, earlier?: { id: string; hasConversed: boolean }): HostStart {
  const { command } = choice;
  const { profile, runsAsTyped } = resolveChoice(choice);
  const { startArgs = [], resumeArgs } = { ...profile.onHost, ...choice.profile };
  if (runsAsTyped) return { command };
  // A built-in agent has no conversation to continue until its first prompt. Of others we cannot tell.
  const resumes = earlier && resumeArgs && (earlier.hasConversed || !profile.hasHooks);
  const id = resumes ? earlier.id : randomUUID();
  const args = (resumes ? resumeArgs : startArgs).map((arg) => arg.replaceAll('{id}', id));
  return { command: [...command, ...args], conversation: resumeArgs && id };
}
