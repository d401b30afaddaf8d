import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseOrNothing } from '../../base/state-file.ts';
import { agentOf } from '../agents/conversation.ts';
import { type SessionRecord, sessionsFormat } from '../sessions/records.ts';
import { type Caller, callingAgent } from './caller.ts';

/** What agents set for the commands that they run. */
const AGENT_MARKS = ['CLAUDECODE', 'CODEX_THREAD_ID', 'GEMINI_CLI', 'OPENCODE_TERMINAL', 'COPILOT_AGENT_SESSION_ID'];

/** Of a session of another project. */
async function storedRecord(stateDir: string, id: string): Promise<SessionRecord | undefined> {
  const stored = parseOrNothing(await readFile(join(stateDir, 'sessions.json'), 'utf8').catch(() => ''));
  const { sessions = [], closed = [] } = sessionsFormat.schema.safeParse(stored).data ?? {};
  return [...sessions, ...closed].find((record) => record.id === id);
}

/** Unlike `callingAgent`, it also knows an agent of another project, and one that was started by hand. */
export async function isAnyAgent(caller: Caller): Promise<boolean> {
  const { env, isSandboxed } = caller;
  const session = caller.session();
  // A shell has such a mark too if an agent's command started it.
  const isMarked = AGENT_MARKS.some((name) => env[name] && !session?.launched?.env[name]);
  if (callingAgent(caller) || isMarked) return true;
  if (session || !env.SPINNEY_SESSION_ID) return false;
  const record = await storedRecord(env.SPINNEY_STATE_DIR ?? '', env.SPINNEY_SESSION_ID);
  return isSandboxed || !record || record.depth > 0 || !agentOf(record).isShell;
}
