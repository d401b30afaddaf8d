// What a model has to learn that no prompt of the user's tells it, such as that its files were rewound.

import { compact } from 'es-toolkit';
import type { Pane } from '../panes/pane.ts';
import { agentOf } from './conversation.ts';

/** Of what waits to be told, the oldest goes first. */
const MAX_TO_TELL_CHARS = 8000;

/** Has the model learn something along with its next prompt. Returns false if there is no way to tell it. */
export function tellAgent(session: Pane, text: string): boolean {
  const { record } = session;
  const { profile, isShell } = agentOf(record);
  if (isShell || !profile.promptArgs) return false;
  record.toTell = compact([record.toTell, text]).join('\n\n').slice(-MAX_TO_TELL_CHARS);
  session.emit('change');
  return true;
}

/** Call it once the agent is sure to have that. */
export function markTold(session: Pane, news: string | null): void {
  const { record } = session;
  if (!news || !record.toTell?.startsWith(news)) return;
  record.toTell = record.toTell.slice(news.length).trim() || null;
  session.emit('change');
}

export function afterNews(news: string | null, text: string): string {
  return compact([news, text]).join('\n\n');
}
