import type { MergeOptions } from '../../protocol/methods/landing.ts';
import { describeAsOne, describeUncommitted, type Messages } from '../../worktree/merge/messages.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Session } from '../sessions/session.ts';

interface MessageOptions extends Pick<MergeOptions, 'message' | 'messages' | 'strategy'> {
  /** A commit-msg hook will see each message. */
  isJudged?: boolean;
}

export type MessagesOf = (session: Session, options?: MessageOptions) => Messages;

/** For one operation, or one batch of merges. */
export function messageWriter(_caller: Caller): MessagesOf {
  return ({ record }, { message, messages, strategy = 'rebase', isJudged } = {}) => {
    const [chosen, prompt] = [messages?.[record.id], record.prompt ?? undefined];
    // A hook that refuses our message must leave the user a way to land.
    const forWork = chosen || ((strategy === 'rebase' || isJudged) && message);
    return {
      forUncommitted: async () => forWork || describeUncommitted(record.name, prompt),
      forSquash: async (commits) => chosen || message || describeAsOne(record.name, commits, prompt),
      chosenForMerge: ({ head, tip }) => message || (tip === head ? chosen : undefined),
    };
  };
}
