import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { reportOf, SpinneyError } from '../../base/errors.ts';
import { abridged } from '../../base/text.ts';
import { Invocation } from '../invocation.ts';
import { printNotice } from '../output.ts';
import { TIMEOUT_SECONDS, type Tool } from './tool.ts';
import { clipped, MAX_BODY_CHARS, MAX_REPLY_CHARS } from './truncate.ts';

const MAX_DETAILS = 40;
/** A wait that takes all of its time must still get to answer. */
const GRACE_SECONDS = 7;

type Input = Record<string, unknown>;

/** A refusal is a result too, so that the model reads what to do next. */
export async function callTool(folder: string, tool: Tool, input: Input, signal: AbortSignal): Promise<CallToolResult> {
  const run = (): Promise<string> => runConnected(folder, tool, input, signal);
  try {
    const text = await run().catch((error: unknown) => {
      // What only looks can look again, at the next server.
      if (reportOf(error).code === 'server-gone' && tool.annotations.readOnlyHint && !signal.aborted) return run();
      throw error;
    });
    return { content: [{ type: 'text', text: clipped(text, MAX_REPLY_CHARS) }] };
  } catch (error) {
    const { message, details = [], hint } = reportOf(error);
    const cause = [message, ...abridged(details, MAX_DETAILS).map((line) => `  ${line}`)].join('\n');
    const text = clipped(`${clipped(cause, MAX_BODY_CHARS)}\n${hint}`, MAX_REPLY_CHARS);
    return { content: [{ type: 'text', text }], isError: true };
  }
}

/** Each call has its own connection: closing it is what cancels the call, and none outlives a server. */
async function runConnected(folder: string, tool: Tool, input: Input, cancelled: AbortSignal): Promise<string> {
  const invocation = new Invocation(folder, true);
  const notices: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  const givenUp = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(stillBusy(tool)), (TIMEOUT_SECONDS + GRACE_SECONDS) * 1000);
    cancelled.addEventListener('abort', () => reject(cancelled.reason));
  });
  const connecting = invocation.connectLocally();
  try {
    const client = await Promise.race([connecting, givenUp]);
    cancelled.throwIfAborted();
    client.on('notice', printNotice).on('notice', ({ text }) => notices.push(text));
    const reply = await Promise.race([tool.run(client, input), givenUp]);
    return [reply, ...notices].join('\n');
  } finally {
    clearTimeout(timer);
    connecting.then((client) => client.close()).catch(() => {});
  }
}

function stillBusy({ name }: Tool): SpinneyError {
  return new SpinneyError(
    'timeout',
    `"${name}" has not finished after ${TIMEOUT_SECONDS + GRACE_SECONDS} s, and may still take effect.`,
    'Look with "list" or "read" before you try again.',
  );
}
