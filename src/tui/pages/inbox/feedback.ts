// Failed checks and review threads are other people's text, so the user is shown all of it before an agent is.

import { plural } from '../../../base/text.ts';
import type { ShownThread } from '../../../protocol/forge.ts';
import type { InboxItem } from '../../../protocol/methods/inbox.ts';

/** How far the user has got with such an item. */
export interface Feedback {
  /** Some of the lines to be sent have not been on the screen. */
  isUnread: boolean;
  /** Scrolls to the first of those. */
  readOn(): void;
  /** Set if some of its threads are left out. */
  chosen?: ShownThread[];
}

export function isFeedback(item: InboxItem | null | undefined): boolean {
  return item?.kind === 'checks-failed' || item?.kind === 'review';
}

/** The item, with its choice labelled by what that key would do now. */
export function withCurrentLabel(item: InboxItem, { isUnread, chosen }: Feedback): InboxItem {
  const describe = (label: string): string => {
    if (chosen?.length === 0) return 'No thread is chosen';
    if (isUnread) return 'Read on: it is sent once you have seen it all';
    return chosen ? `Send only the ${plural(chosen.length, 'chosen thread')}` : label;
  };
  return { ...item, choices: item.choices.map(({ key, label }) => ({ key, label: describe(label) })) };
}
