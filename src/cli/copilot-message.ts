// Copilot CLI does not tell its hook what it said last, so that is read from its transcript.
import { open } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { parseOrNothing } from '../base/state-file.ts';
import type { Payload } from './hook-report.ts';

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

/** Adds the message to a Stop. The transcript has caught up once it records this very hook. */
export async function withLastMessage(payload: Payload): Promise<Payload> {
  const { hook_event_name: event, transcript_path: path, timestamp } = payload;
  if (event !== 'Stop' || typeof path !== 'string') return payload;
  const isThisHook = ({ data }: Entry): boolean =>
    data?.hookType === 'agentStop' && data.input?.timestamp === Date.parse(`${timestamp}`);
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await delay(RETRY_MS)) {
    const entries = await lastEntries(path).catch(() => []);
    if (!entries.some(isThisHook)) continue;
    const last = entries.findLast(({ type }) => type === 'assistant.message' || type === 'user.message');
    return last?.type === 'assistant.message' ? { ...payload, last_assistant_message: last.data?.content } : payload;
  }
  return payload;
}
