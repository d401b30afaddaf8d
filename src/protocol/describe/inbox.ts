import { countBy } from 'es-toolkit';
import { nonEmptyLines, oneLine } from '../../base/text.ts';
import type { FileEdit, Happening, Need, NeedKind, Part } from '../methods/inbox.ts';

export const KIND_WORDS: Record<NeedKind | Happening['kind'], string> = {
  permission: 'permission',
  question: 'question',
  finished: 'finished',
  failed: 'failed',
  'setup-failed': 'setup failed',
  'merge-failed': 'merge failed',
  'not-started': 'not started',
  'checks-failed': 'checks failed',
  review: 'review',
  merged: 'merged',
  closed: 'closed',
  landed: 'landed',
};

/** The first line of a message, without its Markdown. */
export function gistOf(message: string): string {
  return oneLine((nonEmptyLines(message)[0] ?? '').replace(/^#+ |\*\*/g, ''));
}

/** Those that need the user, the longest wait first. */
export function inInbox<T extends { need: Need | null }>(sessions: T[]): (T & { need: Need })[] {
  const waiting = sessions.filter((session): session is T & { need: Need } => !!session.need);
  return waiting.sort((one, other) => Date.parse(one.need.since) - Date.parse(other.need.since));
}

function patchText({ path, oldPath, status, patch }: FileEdit): string {
  const [from, to] = [status === 'added' ? '/dev/null' : (oldPath ?? path), status === 'deleted' ? '/dev/null' : path];
  return `--- ${from}\n+++ ${to}\n${patch}`.replace(/\n$/, '');
}

export function textOfParts(parts: Part[]): string {
  return parts.map((part) => (part.kind === 'edit' ? patchText(part) : part.text)).join('\n\n');
}

/** As in "2 finished, 1 failed, 1 landed". */
export function countHappenings(happenings: Happening[]): string {
  const counts = countBy(happenings, ({ kind }): string => (kind.endsWith('failed') ? 'failed' : kind));
  return ['finished', 'failed', 'landed'].flatMap((word) => (counts[word] ? `${counts[word]} ${word}` : [])).join(', ');
}
