import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { orAbsent } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { parseOrNothing } from '../../base/state-file.ts';
import { shimFolder } from '../environment/git-config.ts';

// Git's own log of the commands that setup runs. Unlike bin/git-shim, it does not depend on the PATH.

interface TraceEvent {
  /** Names one git process. */
  sid: string;
  argv?: string[];
  worktree?: string;
}

function traceFile(project: Project): string {
  return join(shimFolder(project), 'trace');
}

/** For setup and checks. bin/git-shim takes any interest that those show in the hooks for an installer's. */
export function setupVariables(project: Project): Environment {
  const trace = { GIT_TRACE2_EVENT: traceFile(project), GIT_TRACE2_EVENT_BRIEF: '1', GIT_TRACE2_EVENT_NESTING: '1' };
  return { SPINNEY_IN_SETUP: '1', ...(project.hasGit && trace) };
}

/** The arguments of each git command that has run in these checkouts. */
export async function tracedCommands(project: Project, checkouts: string[]): Promise<string[][]> {
  const started = new Map<string, string[]>();
  const commands: string[][] = [];
  for await (const line of (await orAbsent(open(traceFile(project))))?.readLines() ?? []) {
    const { sid = '', argv, worktree } = parseOrNothing<TraceEvent>(line) ?? {};
    if (argv && !started.has(sid)) started.set(sid, argv);
    if (worktree && checkouts.includes(worktree)) commands.push(started.get(sid) ?? []);
  }
  return commands;
}

export function clearTrace(project: Project): Promise<void> {
  return rm(traceFile(project), { force: true });
}
