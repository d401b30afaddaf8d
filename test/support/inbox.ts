import { expect } from 'vitest';
import { textOfParts } from '../../src/protocol/describe/inbox.ts';
import type { InboxItem } from '../../src/protocol/methods/inbox.ts';
import { eventually } from './eventually.ts';
import type { Sandbox } from './sandbox.ts';

/** Waits until a session's item in the inbox has these fields, and returns it with its `text`. */
export function itemOf(box: Sandbox, session: string, fields: object = {}): Promise<InboxItem & { text: string }> {
  return eventually(async () => {
    const item = await box.ask('inboxItem', { session });
    const found = item && { ...item, text: textOfParts(item.parts) };
    expect(found, `${JSON.stringify(found)}\n${await box.pane(session)}`).toMatchObject(fields);
    return found;
  });
}

export function answer(box: Sandbox, { name, token }: InboxItem, given: { choice: string } | { text: string }) {
  return box.ask('answer', { session: name, token, ...given });
}
