import { SpinneyError } from '../../base/errors.ts';
import { FrozenHistory } from '../../terminal/emulator/frozen-history.ts';
import type { Handler } from '../rpc/handler.ts';

export const openHistory: Handler<'openHistory'> = ({ sessions }, { histories }, { session }) => {
  const snapshot = new FrozenHistory(sessions.require(session).emulator);
  histories.set(session, snapshot);
  const { pageStarts, screen } = snapshot.outline;
  // The page before the screen's own lets the client scroll before it has to ask for more.
  const near = [...pageStarts.keys()].slice(Math.max(0, pageStarts.findLastIndex((line) => line <= screen.line) - 1));
  return { ...snapshot.outline, lastPages: near.flatMap((page) => snapshot.page(page) ?? []) };
};

export const readHistory: Handler<'readHistory'> = (_, { histories }, { session, page }) => {
  const found = histories.peek(session)?.page(page);
  if (found) return found;
  throw new SpinneyError('no-history', 'The server no longer holds that part of the history.', 'Open copy mode again.');
};

export const closeHistory: Handler<'closeHistory'> = (_, { histories }, { session }) => {
  histories.delete(session);
  return null;
};
