// Copilot CLI does not tell every hook where its transcript is, nor any what it said last.

import { open } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import type { Fields } from '../base/fields.ts';
import { parseOrNothing } from '../base/state-file.ts';
import { copilotTranscript } from '../base/user-folders.ts';

/** It writes its transcript about every tenth of a second. */
const PATIENCE_MS = 1500;
const RETRY_MS = 25;
const TAIL_BYTES = 512 * 1024;

interface Entry {
  type?: string;
  /** Set on a subagent's events. */
  agentId?: string;
  data?: { content?: string; hookType?: string; input?: { timestamp?: number } };
}

async function lastEntries(path: string): Promise<Entry[]> {
  const file = await open(path);
  try {
    const position = Math.max(0, (await file.stat()).size - TAIL_BYTES);
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.allocUnsafe(TAIL_BYTES), position });
    const lines = buffer.toString('utf8', 0, bytesRead).split('\n');
    return lines.flatMap((line) => parseOrNothing<Entry>(line) ?? []).filter(({ agentId }) => !agentId);
  } finally {
    await file.close();
  }
}

/** The transcript has caught up with a turn's end once it records this very hook. */
async function lastMessageIn(path: string, { timestamp }: Fields): Promise<string | undefined> {
  const isThisHook = ({ data }: Entry): boolean =>
    data?.hookType === 'agentStop' && data.input?.timestamp === Date.parse(`${timestamp}`);
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(RETRY_MS)) {
    const entries = await lastEntries(path).catch(() => []);
    if (!entries.some(isThisHook)) continue;
    const last = entries.findLast(({ type }) => type === 'assistant.message' || type === 'user.message');
    return last?.type === 'assistant.message' ? last.data?.content : undefined;
  }
  return undefined;
}

export async function withTranscript(payload: Fields, env: NodeJS.ProcessEnv): Promise<Fields> {
  const { hook_event_name: event, session_id: id } = payload;
  if (typeof id !== 'string') return payload;
  const path = `${payload.transcript_path ?? copilotTranscript(id, env)}`;
  const ending = event === 'Stop' && { last_assistant_message: await lastMessageIn(path, payload) };
  return { ...payload, transcript_path: path, ...ending };
}
