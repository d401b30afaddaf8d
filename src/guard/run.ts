import { fstatSync, readSync } from 'node:fs';
import { errnoOf, unlessFailing } from '../base/errors.ts';
import { printable } from '../base/text.ts';
import { fromCopilot, isFromCopilot } from './copilot-payload.ts';
import { hasRun, toolCallOf } from './tool-call.ts';
import { afterTool, beforeTool } from './tool-hooks.ts';

/** With a reason on stderr, the one failure that blocks a call in every agent. */
const EXIT_BLOCK = 2;
const CHUNK_BYTES = 64 * 1024;

/** Reads the descriptor itself while it can, since setting up `process.stdin` takes several milliseconds. */
async function readPayload(): Promise<unknown> {
  if (fstatSync(0).isCharacterDevice()) throw new Error("it takes a hook's JSON payload on stdin");
  const chunks: Buffer[] = [];
  try {
    do {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      chunks.push(chunk.subarray(0, readSync(0, chunk)));
    } while (chunks.at(-1)?.length);
  } catch (error) {
    if (errnoOf(error) !== 'EAGAIN') throw error;
    for await (const chunk of process.stdin) chunks.push(chunk);
  }
  // The parser's own message would quote the payload, which may hold a file's contents.
  const payload = unlessFailing((): unknown => JSON.parse(Buffer.concat(chunks).toString()));
  if (payload === undefined) throw new Error('the payload is not JSON');
  return payload;
}

async function answerTo(payload: unknown, env: NodeJS.ProcessEnv): Promise<object | undefined> {
  const call = toolCallOf(payload);
  const hookEventName = call.event;
  if (hasRun(call)) {
    const additionalContext = await afterTool(payload, env);
    return additionalContext ? { hookSpecificOutput: { hookEventName, additionalContext } } : undefined;
  }
  const reason = await beforeTool(call, env);
  if (!reason) return undefined;
  if (hookEventName === 'BeforeTool') return { decision: 'deny', reason };
  // Codex goes ahead with the call if the answer has any other key.
  return { hookSpecificOutput: { hookEventName, permissionDecision: 'deny', permissionDecisionReason: reason } };
}

/** All of `spinney guard`. */
export async function runGuard(): Promise<void> {
  try {
    const { env } = process;
    const payload = await readPayload();
    const answer = await answerTo(isFromCopilot(env) ? fromCopilot(payload) : payload, env);
    if (answer) process.stdout.write(`${JSON.stringify(answer)}\n`);
  } catch (error) {
    const cause = printable(error instanceof Error ? error.message : String(error));
    process.stderr.write(
      `spinney: The guard cannot check this call, so it is blocked: ${cause}.\n` +
        'Try it again. If this repeats, tell the user; docs/reference/guard.md in Spinney gives the contract.\n',
    );
    process.exitCode = EXIT_BLOCK;
  }
}
