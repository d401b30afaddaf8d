// Copilot CLI continues only the conversations in its own folder, so it is asked to make the copies there itself.

import { spawn } from 'node:child_process';
import { SpinneyError } from '../../../base/errors.ts';
import { parseOrNothing } from '../../../base/state-file.ts';
import { copilotTranscript } from '../../../base/user-folders.ts';
import { signal } from '../../../os/processes/process.ts';
import { entriesOf } from '../../own-files.ts';
import type { AgentPlace, Conversation, CutContext, RecordedTurn, Transcripts } from '../../profile.ts';

const PATIENCE_MS = 30_000;

type Launcher = AgentPlace & Pick<CutContext, 'launcher'>;

interface Reply {
  result?: { sessionId?: string };
  error?: { message?: string };
}

function replyIn(output: string): Reply | undefined {
  const messages = output.split(/Content-Length: \d+\r\n\r\n/).map((text) => parseOrNothing<Reply>(text));
  return messages.find((message) => message?.result ?? message?.error);
}

/** Puts one question to the server that its SDK uses, which answers and exits in about half a second. */
function ask({ launcher, cwd, env }: Launcher, method: string, params: object): Promise<Reply | undefined> {
  const [program = '', ...args] = [...launcher, '--headless', '--stdio'];
  const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  return new Promise((resolve) => {
    // In a group of its own, since the command is usually a wrapper around the real program.
    const server = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', 'pipe', 'ignore'] });
    let output = '';
    const finish = (): void => {
      clearTimeout(timer);
      if (server.pid && server.exitCode === null) signal(-server.pid, 'SIGKILL');
      resolve(replyIn(output));
    };
    const timer = setTimeout(finish, PATIENCE_MS);
    server.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text;
      // It shuts down at the end of its input, and would refuse a question that it had not yet begun on.
      if (replyIn(output)) server.stdin.end();
    });
    server.on('error', finish).on('close', finish);
    server.stdin.on('error', () => {}).write(`Content-Length: ${Buffer.byteLength(request)}\r\n\r\n${request}`);
  });
}

/** `toEventId` is the first event that the copy leaves out. */
export async function forkConversation(from: Conversation, place: Launcher, toEventId?: string): Promise<Conversation> {
  const { result, error } = (await ask(place, 'sessions.fork', { sessionId: from.id, toEventId })) ?? {};
  if (result?.sessionId) return { id: result.sessionId, transcript: copilotTranscript(result.sessionId, place.env) };
  throw new SpinneyError(
    'no-agent',
    `Copilot CLI did not copy the conversation: ${error?.message ?? 'it gave no answer'}.`,
    'Run "copilot update", and then resume the session.',
  );
}

interface Entry {
  id?: string;
  type?: string;
  timestamp?: string;
  /** Set on a subagent's events. */
  agentId?: string;
}

export const copilotTranscripts: Transcripts = {
  async turnsOf({ transcript }) {
    const turns: RecordedTurn[] = [];
    for await (const { id, type, timestamp = '', agentId } of entriesOf<Entry>(transcript))
      if (type === 'user.message' && !agentId) turns.push({ id, time: Date.parse(timestamp) });
    return turns;
  },
  cut: (conversation, { dropped }, context) => forkConversation(conversation, context, dropped[0]?.id),
};
