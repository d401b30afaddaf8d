// Takes an agent's conversation back. Call all of this with the session's worktree claimed.

import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import type { AgentPlace, Conversation } from '../../agents/profile.ts';
import type { Project } from '../../base/project.ts';
import { type SessionRecord, sessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { agentOf, ifOnDisk, ownConversation } from './conversation.ts';
import type { ConversationPlace } from './place.ts';
import { agentFolder } from './prepare.ts';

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
export function adoptChoice(record: SessionRecord, choice: ConversationChoice): void {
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

/**
 * Makes a copy of a conversation that ends at a place, and leaves the agent's own as it is. Undefined for a program
 * that has no conversation. `whyNot` completes "The conversation was not cut, because".
 */
export async function cutConversation(
  { project }: Surroundings,
  session: Session,
  place: ConversationPlace | null,
  where: AgentPlace,
): Promise<ConversationChoice | { whyNot: string } | undefined> {
  const { record } = session;
  const { profile, runsAsTyped, launcher, args } = agentOf(record);
  if (!profile.hasHooks && !profile.find) return undefined;
  if (runsAsTyped) return { whyNot: 'its own arguments decide which conversation it starts in' };
  if (!profile.transcripts) return { whyNot: `Spinney cannot read the conversations of ${record.agent}` };
  if (!place) return startingFrom(null);
  const source = await ifOnDisk(place.conversation);
  if (!source) return { whyNot: `${record.agent} no longer has it` };
  const context = {
    ...asItRan(session, where),
    launcher,
    args,
    id: randomUUID(),
    folder: agentFolder(project, record.id),
  };
  return startingFrom(await profile.transcripts.cut(source, 0, context));
}
