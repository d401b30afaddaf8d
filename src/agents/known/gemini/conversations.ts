import type { RecordedTurn } from '../../profile.ts';
import { cutByCopying } from '../../transcript-copy.ts';

interface Entry {
  id?: string;
  type?: string;
  timestamp?: string;
  content?: string | { text?: string; functionResponse?: unknown }[];
}

/** It puts these in the user's mouth: what it knows of the folder, and its summary of a compressed conversation. */
const NO_PROMPT = /^\s*<(session_context|state_snapshot)>/;

function isPrompt({ type, content = '' }: Entry): boolean {
  const parts = typeof content === 'string' ? [{ text: content }] : content;
  return type === 'user' && !parts.some((part) => part.functionResponse) && !NO_PROMPT.test(parts[0]?.text ?? '');
}

export const geminiTranscripts = cutByCopying<Entry>({
  reader() {
    // A message is written again whenever it changes.
    const seen = new Set<string | undefined>();
    return (entry): RecordedTurn | undefined => {
      if (!isPrompt(entry) || seen.has(entry.id)) return undefined;
      seen.add(entry.id);
      return { time: Date.parse(entry.timestamp ?? '') };
    };
  },
  // It gives a conversation a new id as it loads it from a file.
  copied: (entry) => entry,
});
