import { unlessFailing } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { appendActivity, type LogEvent } from './activity.ts';
import { realOrGiven } from './disk.ts';
import { inspect } from './inspect.ts';
import { findProjectPaths, ownerOf, type ProjectPaths } from './project-paths.ts';
import { type Findings, hasRun, type ToolCall, toolCallOf } from './tool-call.ts';

/** Each is matched against the end of a path. A folder counts too, since a search can read all of it. */
const CREDENTIALS = [
  /\/\.env(rc|\*|[.-][^/]*)?$/,
  /\/\.(ssh|aws|azure|gnupg|kube|password-store)(\/.*)?$/,
  /\/\.config\/(gcloud|gh|glab-cli|op)(\/.*)?$/,
  /\/(\.netrc|\.npmrc|\.pypirc|\.pgpass|\.my\.cnf|\.git-credentials|\.vault-token|\.claude\.json)$/,
  /\/\.(cargo|gem|terraform\.d|config\/git)\/credentials[^/]*$/,
  /\/(\.docker\/config|\.credentials|\.codex\/auth|opencode\/auth|\.gemini\/oauth_creds|\.copilot\/config)\.json$/,
  /\/id_(rsa|dsa|ecdsa|ed25519)(_sk)?$/,
  /(\.(p12|pfx|key)|key\.pem)$/,
  /^\/(etc\/shadow|proc\/[^/]+\/environ)$/,
];

const HARMLESS = /(\.(pub|example|sample|template|dist)|\/\.ssh\/(known_hosts|config|authorized_keys))$/;

/** By its name, or by that of the file that it leads to. */
function isCredential(path: string): boolean {
  return [path, realOrGiven(path)].some((name) => !HARMLESS.test(name) && CREDENTIALS.some((kind) => kind.test(name)));
}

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
  if (denial && !confirmed)
    return [{ kind: 'denial', tool, path: denial.path, command: denial.command, reason: denial.reason }];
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
