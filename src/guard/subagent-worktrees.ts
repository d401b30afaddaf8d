import { basename, join } from 'node:path';
import { isWithin } from '../base/files.ts';
import { namesIn, realOrGiven } from './disk.ts';

function linksFolder(stateDir: string, sessionId: string): string {
  return join(stateDir, 'agents', basename(sessionId), 'loans');
}

/** A link to a worktree that Spinney made at an agent's request, for as long as the agent may use it. */
export function subagentWorktreeLink(stateDir: string, sessionId: string, name: string): string {
  return join(linksFolder(stateDir, sessionId), name);
}

/** The worktree that was made for a subagent, or else the one around `here` that the session asked for. */
export function subagentWorktreeFor(
  stateDir: string,
  sessionId: string,
  here: string,
  subagent?: string,
): { path: string; isOwn: boolean } | undefined {
  const names = namesIn(linksFolder(stateDir, sessionId));
  const pathOf = (name: string): string => realOrGiven(subagentWorktreeLink(stateDir, sessionId, name));
  const own = names.find((name) => subagent !== undefined && name === `agent-${subagent}`);
  const path = own ? pathOf(own) : names.map(pathOf).find((top) => isWithin(here, top));
  return path ? { path, isOwn: own !== undefined } : undefined;
}
