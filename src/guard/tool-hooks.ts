import { unlessFailing } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { appendActivity, type LogEvent } from './activity.ts';
import { isCredential } from './credentials.ts';
import type { Findings } from './findings.ts';
import { inspect } from './inspect.ts';
import { ownerOf } from './owner.ts';
import { hasRun, type ToolCall, toolCallOf } from './payload.ts';
import { findProjectPaths, type ProjectPaths } from './project-paths.ts';

/** So that one sweeping command cannot push all else out of the log. */
const MAX_FILES_PER_CALL = 200;

const STASH_WARNING =
  'All worktrees of this repository share one git stash, and other agents are at work in them: the newest entry ' +
  'may be theirs, and they may take yours. Check "git stash list", take back only an entry made on your branch, ' +
  'and from now on set work aside with a commit.';

function eventsOf(call: ToolCall, findings: Findings, project: ProjectPaths): LogEvent[] {
  const { denial, writes = [], removes = [], reads = [] } = findings;
  const { tool } = call;
  const confirmed = hasRun(call);
  if (denial && !confirmed) {
    return [{ kind: 'denial', tool, path: denial.path, command: denial.command, reason: denial.reason }];
  }
  const some = (paths: string[]): string[] => [...new Set(paths)].slice(0, MAX_FILES_PER_CALL);
  const write = (path: string): LogEvent => {
    return { kind: 'write', path, confirmed, outside: ownerOf(path, project).kind === 'outside' };
  };
  return [
    ...some(removes).map((path) => ({ ...write(path), deleted: true as const })),
    ...some(writes).map(write),
    ...some(confirmed ? [] : reads.filter(isCredential)).map((path): LogEvent => ({ kind: 'read', path, tool })),
  ];
}

async function inspectAndLog(call: ToolCall, env: NodeJS.ProcessEnv): Promise<Findings> {
  const project = findProjectPaths(call, env);
  if (!project) return {};
  const findings = await inspect(call, env, project);
  const { SPINNEY_SESSION_ID: sessionId, SPINNEY_STATE_DIR: stateDir } = env;
  // A full disk must not change a decision.
  if (sessionId && !(hasRun(call) && call.failed))
    unlessFailing(() => appendActivity(stateDir || project.stateDir, sessionId, eventsOf(call, findings, project)));
  return findings;
}

/** Decides on a call and logs it. Returns what to tell the model if it is denied. */
export async function beforeTool(call: ToolCall, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const { denial } = await inspectAndLog(call, env);
  return denial && printable(`Spinney denied this. ${denial.reason} ${denial.hint}`);
}

/** Confirms the writes of a tool that has run. Returns a warning for the model, if one is due. Never throws. */
export async function afterTool(payload: unknown, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  try {
    const call = toolCallOf(payload);
    return hasRun(call) && (await inspectAndLog(call, env)).changesStash ? STASH_WARNING : undefined;
  } catch {
    // The tool has run, so there is nothing left to protect.
    return undefined;
  }
}
