import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { reportOf, SpinneyError } from '../base/errors.ts';
import type { Fields } from '../base/fields.ts';
import { TICKET_VARIABLE } from '../base/sandbox.ts';
import { type Client, serverGone } from '../client/client.ts';
import { connectIfRunning } from '../client/project-server.ts';
import { askPatiently } from '../client/terminal-server.ts';
import { fromCopilot, isFromCopilot } from '../guard/copilot-payload.ts';
import { afterTool } from '../guard/tool-hooks.ts';
import { readPanesAddress } from '../protocol/connection/panes-address.ts';
import type { HookReport } from '../protocol/methods/agents.ts';
import { withTranscript } from './copilot-transcript.ts';
import { reportFrom } from './hook-report.ts';

const AFTER_TOOL = ['PostToolUse', 'AfterTool'];
/** Longer than any hand-over, which drops a report that is left with it, and less than an agent allows a hook. */
const POST_MS = 25_000;
/** For a report that has to go straight to the project server. */
const REPORT_MS = 3000;
/** For a project server to be there. Making a worktree then takes as long as its setup does. */
const WORKTREE_MS = 30_000;
const RETRY_MS = 50;

const { SPINNEY_STATE_DIR: stateDir = '', SPINNEY_SESSION_ID: session = '' } = process.env;

/** Until `signal` fires, it waits for a project server that has left its programs running to be replaced. */
async function withServer<T>(signal: AbortSignal, use: (client: Client) => Promise<T>): Promise<T> {
  const ticket = process.env[TICKET_VARIABLE];
  // SPINNEY_MCP has the server use the environment of the agent's pane, and not what the agent left to its hooks.
  const env = { SPINNEY_MCP: '1', SPINNEY_SESSION_ID: session, [TICKET_VARIABLE]: ticket };
  for (; stateDir; await delay(RETRY_MS)) {
    const client = await connectIfRunning(stateDir, env, { signal });
    try {
      if (client) return await use(client);
    } catch (error) {
      if (client?.isOpen) throw error;
    } finally {
      client?.close();
    }
    if (signal.aborted) {
      const hint = 'Its sessions keep running. See "spinney server status".';
      throw new SpinneyError('no-server', 'The Spinney server is not answering.', hint);
    }
    if (!(await readPanesAddress(stateDir))) break;
  }
  throw serverGone();
}

/** Returns what the model should be told. The terminal server keeps a report until a project server has heard it. */
async function send(report: HookReport): Promise<string | null> {
  const address = stateDir && (await readPanesAddress(stateDir));
  if (address) {
    const post = { key: address.key, id: session, topic: report.event, message: report };
    const posted = await askPatiently(address.socket, POST_MS, (client) => client.ask('post', post)).catch(
      (error: unknown) => {
        if (reportOf(error).code !== 'out-of-reach') throw error;
      },
    );
    if (posted !== undefined) return posted?.answer ?? null;
  }
  const late = AbortSignal.timeout(REPORT_MS);
  const { context } = await withServer(late, (client) => {
    late.addEventListener('abort', () => client.close());
    return client.call('hook', { session, report });
  });
  return context;
}

async function answer(payload: Fields): Promise<string> {
  const report = reportFrom(payload);
  const { event } = report;
  const ask = <T>(use: (client: Client) => Promise<T>): Promise<T> => withServer(AbortSignal.timeout(WORKTREE_MS), use);
  if (event === 'WorktreeCreate')
    return (await ask((client) => client.call('lendWorktree', { name: String(payload.name) }))).path;
  if (event === 'WorktreeRemove')
    return (await ask((client) => client.call('returnWorktree', { path: String(payload.worktree_path) }))) ?? '';
  const warning = AFTER_TOOL.includes(event) ? await afterTool(payload, process.env) : undefined;
  const context = await send(report);
  const additionalContext = context ?? warning;
  if (!additionalContext) return '';
  const told = { additionalContext };
  return JSON.stringify(isFromCopilot(process.env) ? told : { hookSpecificOutput: { hookEventName: event, ...told } });
}

/** Passes on an agent's event, and prints the answer. A failure only prints why, and so never ends the agent's turn. */
export async function runHook(): Promise<void> {
  try {
    const payload = (await json(process.stdin)) as Fields;
    process.stdout.write(
      await answer(isFromCopilot(process.env) ? await withTranscript(fromCopilot(payload), process.env) : payload),
    );
  } catch (error) {
    const { message, hint } = reportOf(error);
    process.stderr.write(`spinney: ${message} ${hint}\n`);
  }
}
