import type { RecordedTurn } from '../../profile.ts';
import { cutByCopying } from '../../transcript-copy.ts';

interface Entry {
  type?: string;
  timestamp?: string;
  sessionId?: string;
  /** Unlike `promptId`, it is not rewritten in a fork. */
  turnPromptId?: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  compactMetadata?: { trigger?: string };
  message?: { content?: string | { type?: string; text?: string }[] };
}

/** These are written out of order, and so may speak of a later turn. */
const AHEAD_OF_TURN = ['queue-operation', 'call-started', 'last-prompt'];

/** What the user does between turns, such as `/compact` or a shell command, counts as one, so that a cut can drop it. */
function opensTurn({ type, isSidechain, isMeta, isCompactSummary, compactMetadata, message }: Entry): boolean {
  if (isSidechain || isCompactSummary) return false;
  if (type !== 'user') return compactMetadata?.trigger === 'manual';
  const { content = '' } = message ?? {};
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  if (parts.some((part) => part.type === 'tool_result')) return false;
  const text = parts[0]?.text ?? '';
  return isMeta ? text.startsWith('<local-command-caveat>') : !text.startsWith('[Request interrupted by user');
}

function turnOpenedBy(entry: Entry): RecordedTurn | undefined {
  return opensTurn(entry) ? { id: entry.turnPromptId, time: Date.parse(entry.timestamp ?? '') } : undefined;
}

export const claudeTranscripts = cutByCopying<Entry>({
  reader: () => turnOpenedBy,
  copied: (entry, id) =>
    AHEAD_OF_TURN.includes(entry.type ?? '') ? undefined : { ...entry, sessionId: entry.sessionId && id },
});
