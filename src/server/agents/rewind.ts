// Takes an agent's conversation back. Call all of this with the session's worktree claimed.

import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { clamp, maxBy } from 'es-toolkit';
import type * as z from 'zod';
import type { AgentPlace, Conversation, CutContext, Profile, Split, Transcripts } from '../../agents/profile.ts';
import { reportOf } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { type SessionRecord, sessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { agentOf, locate, ownConversation } from './conversation.ts';
import { type ConversationPlace, splitAt } from './place.ts';
import { agentFolder } from './prepare.ts';

/** An agent may write the end of a turn this long after it has said that the turn is over. */
const TRANSCRIPT_LAG_MS = 500;

/** The part of a session's record that decides which conversation its next start continues. */
export const conversationChoice = sessionRecord.pick({
  conversation: true,
  forkOf: true,
  hasConversed: true,
  pendingArgs: true,
  toTell: true,
});
export type ConversationChoice = z.infer<typeof conversationChoice>;

interface Surroundings {
  project: Project;
  sessions: Sessions;
}

/** Its agent finds its files by the environment that it ran in, which may not be the caller's. */
function asItRan({ launched }: Session, where: AgentPlace): AgentPlace {
  return { cwd: where.cwd, env: launched?.env ?? where.env };
}

/** The choice that stands now. Where no hook has named the conversation, it has to be looked for. */
export async function choiceOf(
  { sessions }: Surroundings,
  session: Session,
  where: AgentPlace,
): Promise<ConversationChoice> {
  const { record } = session;
  const own = await ownConversation(record, asItRan(session, where), sessions.hasFolderToItself(session));
  const { conversation, forkOf, hasConversed, pendingArgs, toTell } = record;
  return { conversation: own ?? conversation, forkOf, hasConversed, pendingArgs, toTell };
}

/** For a session that is not running. One that has never run becomes a fork of that conversation. */
export function applyChoice(record: SessionRecord, choice: ConversationChoice): void {
  if (record.firstStart !== null) {
    record.isFork ??= record.forkOf !== null;
    record.chosenAt = Date.now();
  }
  const { conversation, forkOf, hasConversed, pendingArgs, toTell } = choice;
  Object.assign(record, { conversation, forkOf, hasConversed, pendingArgs, toTell });
}

/** At its next start, the text waits in the agent's input box. Null takes an offer back. */
export function offerPrompt(record: SessionRecord, text: string | null): void {
  record.offeredPrompt = agentOf(record).profile.clearKey ? text : null;
}

function startingFrom(forkOf: Conversation | null): ConversationChoice {
  return { conversation: null, forkOf, hasConversed: false, pendingArgs: [], toTell: null };
}

interface Source extends Split {
  conversation: Conversation;
}

/** The conversation that a place lies in, and its turns until then. */
async function sourceOf(
  profile: Profile,
  transcripts: Transcripts,
  place: ConversationPlace,
  context: CutContext,
): Promise<Source | undefined> {
  const read = async (conversation: Conversation): Promise<Source> => ({
    conversation,
    ...splitAt(await transcripts.turnsOf(conversation, context), place),
  });
  const { unheardSince } = place;
  if (unheardSince !== undefined) {
    const timeOf = ({ kept }: Source): number => kept.at(-1)?.time ?? 0;
    const held: Source[] = [];
    for await (const conversation of profile.discover?.(unheardSince, context) ?? [])
      held.push(await read(conversation));
    const latest = maxBy(held, timeOf);
    if (latest && timeOf(latest) >= unheardSince) return latest;
  }
  const named = await locate(profile, place.conversation, context);
  return named && read(named);
}

/**
 * Makes a copy of a conversation that ends at a place, and leaves the agent's own as it is. Undefined for a program
 * that has no conversation. `whyNot` completes "The conversation was not cut, because".
 */
export async function cutConversation(
  { project, sessions }: Surroundings,
  session: Session,
  place: ConversationPlace | null,
  where: AgentPlace,
): Promise<ConversationChoice | { whyNot: string } | undefined> {
  const { record } = session;
  const { profile, runsAsTyped, launcher, args } = agentOf(record);
  const { transcripts } = profile;
  if (!profile.hasHooks && !profile.find && !profile.promptArgs) return undefined;
  if (runsAsTyped) return { whyNot: 'its own arguments decide which conversation it starts in' };
  if (!transcripts) return { whyNot: `Spinney cannot read the conversations of ${record.agent}` };
  if (!place) return startingFrom(null);
  // In a shared folder, a conversation that no hook has named may be another session's.
  const ours = sessions.hasFolderToItself(session) ? place : { ...place, unheardSince: undefined };
  const context = {
    ...asItRan(session, where),
    launcher,
    args,
    id: randomUUID(),
    folder: agentFolder(project, record.id),
  };
  if (session.isAlive) await delay(clamp(place.time + TRANSCRIPT_LAG_MS - Date.now(), 0, TRANSCRIPT_LAG_MS));
  try {
    const source = await sourceOf(profile, transcripts, ours, context);
    if (!source) return { whyNot: `${record.agent}'s record of it was not found` };
    if (source.kept.length > 0) return startingFrom(await transcripts.cut(source.conversation, source, context));
    // A newer agent may write what we cannot read, and that must not pass for an empty conversation.
    const endsTurn = place.edge === 'after' && place.turn !== undefined;
    return endsTurn ? { whyNot: `${record.agent}'s record of it lacks that turn` } : startingFrom(null);
  } catch (error) {
    return { whyNot: `${record.agent} could not copy it (${reportOf(error).message})` };
  }
}
