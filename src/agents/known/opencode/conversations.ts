// opencode keeps its conversations in a database, so they are read and made by its own commands.

import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SpinneyError } from '../../../base/errors.ts';
import { parseOrNothing, writeInFolder } from '../../../base/state-file.ts';
import { nonEmptyLines } from '../../../base/text.ts';
import { type RunResult, run } from '../../../os/run.ts';
import type { AgentPlace, Conversation, ConversationStart, LaunchContext, Transcripts } from '../../profile.ts';

type Context = AgentPlace & Pick<LaunchContext, 'launcher' | 'folder'>;

const PATIENCE_MS = 60_000;
/** Messages are ordered by this much of their ids, which holds the time. The rest is random. */
const ORDERED_CHARS = 16;

/** What `session export` prints. */
interface Exported {
  info: { id: string; location: { directory: string } };
  messages: { id: string; type: string; time: { created: number } }[];
}

/** The user's choices for a new conversation. */
interface Choices {
  model?: string;
  agent?: string;
}

function ask({ launcher, cwd, env }: Context, ...args: string[]): Promise<RunResult> {
  return run([...launcher, ...args], { cwd, env, detached: true, timeoutMs: PATIENCE_MS });
}

function failure(toDo: string, { stdout, stderr }: RunResult): SpinneyError {
  const [why = 'It gave no reason'] = nonEmptyLines(`${stderr}\n${stdout}`);
  const hint = 'Check that opencode starts in your shell, then try again.';
  return new SpinneyError('no-agent', `opencode could not ${toDo}: ${why.slice(0, 300)}`, hint);
}

/** Version 1 has the same command as version 2, but other options and other plugins. */
export async function isVersion1(context: Context): Promise<boolean> {
  return /^(opencode )?v?[01]\.\d+\.\d+$/m.test((await ask(context, '--version')).stdout);
}

/** opencode accepts an id of our choosing, if that begins with "ses". */
function ownId(id: string): string {
  return id.startsWith('ses') ? id : `ses_${id}`;
}

/** Undefined if it has no such conversation, as before a first prompt. */
async function read({ id, transcript, isCopy }: Conversation, context: Context): Promise<Exported | undefined> {
  if (isCopy) return JSON.parse(await readFile(transcript, 'utf8'));
  const result = await ask(context, 'session', 'export', '--standalone', ownId(id));
  if (result.code !== 0 && result.stderr.includes('Session not found')) return undefined;
  const exported = parseOrNothing<Exported>(result.stdout);
  if (!exported?.messages) throw failure('export its conversation', result);
  return exported;
}

/** opencode's own fork would stay in the original's folder. Messages get new ids, which must be unique in its database. */
async function copy(original: Exported, id: string, context: Context): Promise<void> {
  const renewed = (old: string): string => old.slice(0, ORDERED_CHARS) + randomUUID().replaceAll('-', '').slice(-14);
  const ids = new Map([[original.info.id, id], ...original.messages.map(({ id }) => [id, renewed(id)] as const)]);
  const file = join(context.folder, 'import.json');
  await writeInFolder(
    file,
    JSON.stringify(original, (_, value) => ids.get(value) ?? value),
  );
  const result = await ask(context, 'session', 'import', '--standalone', `--directory=${context.cwd}`, file);
  await rm(file);
  if (result.code !== 0) throw failure('copy its conversation', result);
}

function modelNamed(name: string): object {
  const [, providerID, id, variant] = /^([^/]+)\/([^#]+)(?:#(.+))?$/.exec(name) ?? [];
  if (id) return { providerID, id, variant };
  const message = `opencode names a model as PROVIDER/MODEL, so it has none called "${name}".`;
  throw new SpinneyError('unsupported-mode', message, 'To list them: opencode models');
}

async function create(id: string, { model, agent }: Choices, context: Context): Promise<void> {
  const body = { id, agent, model: model && modelNamed(model), location: { directory: context.cwd } };
  const result = await ask(context, 'api', '--standalone', 'session.create', '-d', JSON.stringify(body));
  if (result.code !== 0) throw failure('begin a conversation', result);
}

/** Returns the id to start it with. A conversation that goes on has its model and its agent already. */
export async function openConversation(
  context: Context,
  beginning: Exclude<ConversationStart, { kind: 'asTyped' }>,
  choices: Choices = {},
): Promise<string> {
  const original = 'from' in beginning ? await read(beginning.from, context) : undefined;
  // It works in the folder that a conversation has on record, so one whose worktree has moved is copied as a fork is.
  const hasMoved = original && original.info.location.directory !== context.cwd;
  const isResumed = beginning.kind === 'resume' && !hasMoved;
  const id = ownId(isResumed ? beginning.from.id : 'id' in beginning ? beginning.id : randomUUID());
  if (original && !isResumed) await copy(original, id, context);
  if (!original && (choices.model || choices.agent)) await create(id, choices, context);
  return id;
}

export const opencodeTranscripts: Transcripts = {
  async turnsOf(conversation, context) {
    const { messages = [] } = (await read(conversation, context)) ?? {};
    return messages.filter(({ type }) => type === 'user').map(({ id, time }) => ({ id, time: time.created }));
  },

  async cut(conversation, { dropped: [firstDropped] }, context) {
    const { info, messages = [] } = (await read(conversation, context)) ?? {};
    const end = firstDropped && messages.findIndex(({ id }) => id === firstDropped.id);
    const transcript = join(context.folder, `${context.id}.json`);
    await writeInFolder(transcript, JSON.stringify({ info, messages: messages.slice(0, end) }));
    return { id: context.id, transcript, isCopy: true };
  },
};
