import { randomUUID } from 'node:crypto';
import type { AgentPlace, Conversation, ConversationStart, PreparedLaunch, Profile } from '../../agents/profile.ts';
import { type AgentChoice, type ResolvedAgent, resolveChoice } from '../../agents/profiles.ts';
import { exists } from '../../base/files.ts';
import type { HookReport } from '../../protocol/methods/agents.ts';
import type { SessionRecord } from '../sessions/records.ts';

/** An id becomes an argument and part of a pattern. */
const SAFE_ID = /^\w[\w-]{0,127}$/;

export function agentOf(record: SessionRecord): ResolvedAgent {
  return resolveChoice(record as AgentChoice);
}

async function ifOnDisk(conversation: Conversation | null | undefined): Promise<Conversation | undefined> {
  if (!conversation || !SAFE_ID.test(conversation.id)) return undefined;
  return conversation.transcript === '' || (await exists(conversation.transcript)) ? conversation : undefined;
}

/** Where a conversation is now, if the agent still has it. */
export async function locate(
  profile: Profile,
  conversation: Conversation | null,
  place: AgentPlace,
): Promise<Conversation | undefined> {
  if (!conversation) return undefined;
  return (
    (conversation.transcript && (await ifOnDisk(conversation))) ||
    ifOnDisk(await profile.find?.(conversation.id, place))
  );
}

/**
 * A session's own conversation, if the agent can continue it. It cannot before a first prompt, or once it has deleted it.
 * `isAlone` says that no other session has worked in its folder.
 */
export async function ownConversation(
  record: SessionRecord,
  place: AgentPlace,
  isAlone: boolean,
): Promise<Conversation | undefined> {
  const { profile } = agentOf(record);
  const { conversation, firstStart, chosenAt } = record;
  // Where no hook tells us, the agent may have moved on to another, as after `/clear`.
  const isUnheard = isAlone && firstStart && !conversation?.isReported;
  const found = isUnheard ? await profile.discover?.(chosenAt ?? firstStart, place).next() : undefined;
  const latest = found?.value && (await ifOnDisk(found.value));
  return latest ?? locate(profile, conversation, place);
}

/** The last one that the user had with an agent in a folder, before that was a session's. */
export async function conversationLeftIn(
  { profile, runsAsTyped }: ResolvedAgent,
  place: AgentPlace,
): Promise<Conversation | undefined> {
  if (runsAsTyped) return undefined;
  const latest = async (): Promise<Conversation | undefined> =>
    profile.latestIn ? profile.latestIn(place) : (await profile.discover?.(0, place).next())?.value || undefined;
  // Its files may be of a kind that we do not know.
  return ifOnDisk(await latest().catch(() => undefined));
}

export async function chooseBeginning(
  record: SessionRecord,
  place: AgentPlace,
  isAlone: boolean,
): Promise<ConversationStart> {
  if (agentOf(record).runsAsTyped) return { kind: 'asTyped' };
  const own = await ownConversation(record, place, isAlone);
  if (own) return { kind: 'resume', from: own };
  const from = await ifOnDisk(record.forkOf);
  return from ? { kind: 'fork', from, id: randomUUID() } : { kind: 'new', id: randomUUID() };
}

export function recordBeginning(
  record: SessionRecord,
  beginning: ConversationStart,
  { takesId, conversationId }: Pick<PreparedLaunch, 'takesId' | 'conversationId'> = {},
): void {
  record.firstStart ??= Date.now();
  if (beginning.kind === 'resume') record.conversation = beginning.from;
  else if (beginning.kind !== 'asTyped')
    record.conversation = takesId ? { id: conversationId ?? beginning.id, transcript: '' } : null;
}

/** Follows the agent to another conversation, as after `/clear`. Returns whether the record has changed. */
export function followConversation(
  record: SessionRecord,
  { event, kind, conversation: id, transcript = '' }: HookReport,
): boolean {
  if (!id || !SAFE_ID.test(id) || !['SessionStart', 'UserPromptSubmit', 'BeforeAgent'].includes(event)) return false;
  if (id === record.conversation?.id && transcript === record.conversation.transcript && record.conversation.isReported)
    return false;
  record.conversation = { id, transcript, isReported: true };
  if (kind === 'clear') record.forkOf = record.isFork = null;
  return true;
}
