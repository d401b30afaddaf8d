import { useMemo, useState } from 'react';
import { revealed } from '../../../base/text.ts';
import type { InboxItem, Part } from '../../../protocol/methods/inbox.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import type { Ui } from '../../app/ui.ts';
import { type Loaded, useLoad, useTicks } from '../../widgets/use-load.ts';
import { tintsIn } from '../review/colours.ts';
import { Syntax } from '../review/diff/syntax/syntax.ts';
import { bodyLines } from './lines.ts';

/** No event says that a dialog which could not be answered now can be, so that alone is read again and again. */
const RETRY_MS = 1000;

/** A session's item, read again whenever its need changes. */
export function useItem(
  { client }: Ui,
  session: SessionInfo | undefined,
): Loaded<InboxItem | null> & { reload(): void } {
  const [reloads, setReloads] = useState(0);
  const [isStuck, setStuck] = useState(false);
  const ticks = useTicks(RETRY_MS, !isStuck);
  const { id, need, offline } = session ?? {};
  const load = async (): Promise<InboxItem | null> =>
    id && !offline ? client.call('inboxItem', { session: id }) : null;
  // With a new key, nothing that was read for an earlier need is shown meanwhile.
  const loaded = useLoad(load, { key: `${id} ${need?.since}`, basis: JSON.stringify([need, offline, reloads, ticks]) });
  const { value: item } = loaded;
  const isStuckNow = !!item && !item.canDismiss && item.choices.length === 0 && !item.reply;
  if (isStuckNow !== isStuck) setStuck(isStuckNow);
  return { ...loaded, reload: () => setReloads((count) => count + 1) };
}

/** Threads are drawn apart, and nothing in a log may be invisible. */
function partsToDraw({ kind, parts, threads }: InboxItem): Part[] {
  if (threads?.length) return [];
  return kind === 'checks-failed'
    ? parts.map((part) => ('text' in part ? { ...part, text: revealed(part.text) } : part))
    : parts;
}

/** A diff is shown plain until the colours of its syntax have loaded. */
export function useBodyLines(ui: Ui, item: InboxItem | null | undefined, columns: number): Run[][] {
  const parts = useMemo(() => item && partsToDraw(item), [item]);
  const wantsColours = !process.env.NO_COLOR && !!parts?.some(({ kind }) => kind === 'edit');
  const load = async (): Promise<Syntax | undefined> => {
    const syntax = wantsColours ? new Syntax() : undefined;
    await syntax?.load();
    return syntax;
  };
  const { value: syntax } = useLoad(load, { basis: wantsColours ? item?.token : '' });
  const { background } = ui.state;
  return useMemo(
    () => bodyLines(parts ?? [], columns, { syntax, tints: tintsIn(ui) }),
    [parts, columns, syntax, background],
  );
}
