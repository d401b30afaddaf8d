import { json } from 'node:stream/consumers';
import { reportOf } from '../base/errors.ts';
import { type Client, serverGone } from '../client/client.ts';
import { connectIfRunning } from '../client/connect.ts';
import { afterTool } from '../guard/tool-hooks.ts';
import type { HookReport } from '../protocol/methods/agents.ts';

type Payload = Record<string, unknown>;

const AFTER_TOOL = ['PostToolUse', 'AfterTool'];

function reportFrom(payload: Payload): HookReport {
  const text = (key: string): string | undefined => (typeof payload[key] === 'string' ? payload[key] : undefined);
  const tasks: Payload[] = Array.isArray(payload.background_tasks) ? payload.background_tasks : [];
  return {
    event: text('hook_event_name') ?? '',
    kind: text('source') ?? text('notification_type'),
    ...(payload.agent_id ? {} : { conversation: text('session_id'), transcript: text('transcript_path') }),
    // A server that it left running in the background is not work under way.
    hasLiveChildren: tasks.some(({ type }) => type === 'subagent'),
  };
}

async function withServer<T>(use: (client: Client, session: string) => Promise<T>): Promise<T> {
  const { SPINNEY_STATE_DIR: stateDir = '', SPINNEY_SESSION_ID: session = '' } = process.env;
  // SPINNEY_MCP has the server use the environment of the agent's pane, and not what the agent left to its hooks.
  const client = stateDir && (await connectIfRunning(stateDir, { SPINNEY_MCP: '1', SPINNEY_SESSION_ID: session }));
  if (!client) throw serverGone();
  return use(client, session).finally(() => client.close());
}

async function answer(payload: Payload): Promise<string> {
  const report = reportFrom(payload);
  const { event } = report;
  if (event === 'WorktreeCreate')
    return (await withServer((client) => client.call('lendWorktree', { name: String(payload.name) }))).path;
  if (event === 'WorktreeRemove')
    return (await withServer((client) => client.call('returnWorktree', { path: String(payload.worktree_path) }))) ?? '';
  const warning = AFTER_TOOL.includes(event) ? await afterTool(payload, process.env) : undefined;
  const { context } = await withServer((client, session) => client.call('hook', { session, report }));
  const additionalContext = context ?? warning;
  return additionalContext ? JSON.stringify({ hookSpecificOutput: { hookEventName: event, additionalContext } }) : '';
}

/** Passes on an agent's event, and prints the answer. A failure only prints why, and so never ends the agent's turn. */
export async function runHook(): Promise<void> {
  try {
    process.stdout.write(await answer((await json(process.stdin)) as Payload));
  } catch (error) {
    const { message, hint } = reportOf(error);
    process.stderr.write(`spinney: ${message} ${hint}\n`);
  }
}
