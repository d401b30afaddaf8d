import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { VERSION } from '../../base/install.ts';
import { abridged } from '../../base/text.ts';
import { Invocation } from '../invocation.ts';
import { printNotice } from '../output.ts';
import { callThrough, successorFor } from './newer-build.ts';
import { clipped, MAX_BODY_CHARS, MAX_REPLY_CHARS, TIMEOUT_SECONDS, type Tool } from './tool.ts';
import { TOOLS } from './tools.ts';

const MAX_DETAILS = 40;
/** A wait that takes all of its time must still get to answer. */
const LIMIT_SECONDS = TIMEOUT_SECONDS + 7;

const OF_OTHER_BUILD = ['other-build', 'upgraded'];

type Input = Record<string, unknown>;

const INSTRUCTIONS =
  'Spinney runs other agents and commands in parallel, each in its own git worktree, where the user can watch them. ' +
  'Use it for independent pieces of work that edit files: spawn one child for each, wait for them, look at each with ' +
  'read and diff, then collect its changes into your own files, or discard it.';

/** Serves until stdin closes. Nothing looks for the project until a tool is called. */
export async function serve(folder: string): Promise<void> {
  // Some agents strip their MCP servers' environment. This has the server use that of the agent's pane instead.
  if (process.env.SPINNEY_SESSION_ID) process.env.SPINNEY_MCP = '1';
  const server = new McpServer({ name: 'spinney', version: VERSION }, { instructions: INSTRUCTIONS });
  for (const tool of TOOLS) {
    const { name, description, input: inputSchema, annotations } = tool;
    server.registerTool(name, { description, inputSchema, annotations }, (input, { signal }) =>
      callTool(folder, tool, input, signal),
    );
  }
  const closed = once(process.stdin, 'end');
  await server.connect(new StdioServerTransport());
  await closed;
  // This cancels the calls that are under way.
  await server.close();
}

/** A refusal is a result too, so that the model reads what to do next. */
async function callTool(folder: string, tool: Tool, input: Input, signal: AbortSignal): Promise<CallToolResult> {
  const run = (): Promise<CallToolResult> => runConnected(folder, tool, input, signal);
  try {
    return await run().catch((error: unknown) => {
      // What only looks can look again, at the next server.
      if (reportOf(error).code === 'server-gone' && tool.annotations.readOnlyHint && !signal.aborted) return run();
      throw error;
    });
  } catch (error) {
    const { message, details = [], hint } = reportOf(error);
    const cause = [message, ...abridged(details, MAX_DETAILS).map((line) => `  ${line}`)].join('\n');
    const text = clipped(`${clipped(cause, MAX_BODY_CHARS)}\n${hint}`, MAX_REPLY_CHARS);
    return { content: [{ type: 'text', text }], isError: true };
  }
}

/** Each call has its own connection: closing it is what cancels the call. */
async function runConnected(folder: string, tool: Tool, input: Input, cancelled: AbortSignal): Promise<CallToolResult> {
  const startedAt = performance.now();
  const invocation = new Invocation(folder, true);
  const notices: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  const givenUp = new Promise<never>((_, reject) => {
    const message = `"${tool.name}" has not finished after ${LIMIT_SECONDS} s, and may still take effect.`;
    const stillBusy = new SpinneyError('timeout', message, 'Look with "list" or "read" before you try again.');
    timer = setTimeout(() => reject(stillBusy), LIMIT_SECONDS * 1000);
    cancelled.addEventListener('abort', () => reject(cancelled.reason));
  });
  const connecting = invocation.connectLocally();
  try {
    const client = await Promise.race([connecting, givenUp]);
    cancelled.throwIfAborted();
    client.on('notice', printNotice).on('notice', ({ text }) => notices.push(text));
    const replying = tool.run(client, input, invocation).then(
      (reply): CallToolResult => ({
        content: [{ type: 'text', text: clipped([reply, ...notices].join('\n'), MAX_REPLY_CHARS) }],
      }),
      (error: unknown) => {
        // Nothing was changed, since no tool makes a call after one that changes something.
        const successor = OF_OTHER_BUILD.includes(reportOf(error).code) && successorFor(client.server);
        if (!successor) throw error;
        return callThrough(
          successor,
          folder,
          { name: tool.name, arguments: withTimeLeft(input, startedAt) },
          cancelled,
        );
      },
    );
    return await Promise.race([replying, givenUp]);
  } finally {
    clearTimeout(timer);
    connecting.then((client) => client.close()).catch(() => {});
  }
}

function withTimeLeft(input: Input, startedAt: number): Input {
  if (typeof input.timeoutSeconds !== 'number') return input;
  const spent = (performance.now() - startedAt) / 1000;
  return { ...input, timeoutSeconds: Math.max(0, Math.min(input.timeoutSeconds, TIMEOUT_SECONDS) - spent) };
}
