// A fork's transcript only points to the turns that it inherits, so Codex itself is asked.

import type { RecordedTurn, Transcripts } from '../../profile.ts';
import { chosenProfile } from './config.ts';
import { PROFILE_STAND_IN } from './sandbox.ts';
import { overridesIn, withAppServer } from './server.ts';

const PAGE_TURNS = 100;

interface Page {
  data: { id: string; startedAt?: number | null }[];
  nextCursor?: string | null;
}

interface Forked {
  thread: { id: string; path?: string | null };
}

/** `startedAt` is in whole seconds, whereas a version 7 UUID starts with the millisecond in which it was made. */
function recorded({ id, startedAt }: Page['data'][number]): RecordedTurn {
  const [, high, low] = /^([\da-f]{8})-([\da-f]{4})-7/.exec(id) ?? [];
  return { id, time: high ? Number.parseInt(high + low, 16) : (startedAt ?? 0) * 1000 };
}

export const codexTranscripts: Transcripts = {
  turnsOf: ({ id: threadId }, context) =>
    withAppServer(context, overridesIn(context.args), async (ask) => {
      const wanted = { threadId, limit: PAGE_TURNS, sortDirection: 'asc', itemsView: 'notLoaded' };
      const turns: RecordedTurn[] = [];
      let cursor: Page['nextCursor'];
      do {
        const page = await ask<Page>('thread/turns/list', { ...wanted, cursor });
        turns.push(...page.data.map(recorded));
        cursor = page.nextCursor;
      } while (cursor);
      return turns;
    }),

  cut: ({ id: threadId }, { kept, dropped }, context) =>
    withAppServer(context, overridesIn(context.args), async (ask) => {
      const lastTurnId = kept.at(-1)?.id;
      const chosen = await chosenProfile(context);
      const forkWith = (end: object, config: object): Promise<Forked> =>
        ask('thread/fork', { threadId, excludeTurns: true, config, ...end });
      const fork = (end: object): Promise<Forked> =>
        forkWith(end, chosen).catch(() => forkWith(end, { ...chosen, ...PROFILE_STAND_IN }));
      // A turn in which it was killed counts as under way for good, and it refuses to end a fork at such a turn.
      const { thread } = await fork({ lastTurnId }).catch(() => fork({ beforeTurnId: dropped[0]?.id }));
      // A version that does not know a parameter passes over it.
      const { data } = await ask<Page>('thread/turns/list', { threadId: thread.id, limit: 1, itemsView: 'notLoaded' });
      if (data[0]?.id !== lastTurnId) throw new Error('the copy ends at another turn');
      return { id: thread.id, transcript: thread.path ?? '' };
    }),
};
