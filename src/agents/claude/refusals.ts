import type { Refusal } from '../../protocol/tasks/methods.ts';
import { entriesOf, findFiles, refusal, type ToolInput } from '../transcripts.ts';

interface ClaudeEntry {
  toolDenialKind?: string;
  toolUseResult?: unknown;
  message?: { content?: string | { id?: string; name?: string; input?: ToolInput; tool_use_id?: string }[] };
}

/** A deny rule for a file is not marked as the others are. */
const CLAUDE_DENIED = /^Error: .*denied by your permission settings/;

export async function* claudeRefusals(transcript: string): AsyncGenerator<Refusal> {
  const subagents = await findFiles(transcript.replace(/\.jsonl$/, ''), 'subagents/*.jsonl');
  const calls = new Map<string | undefined, Refusal>();
  for (const file of [transcript, ...subagents]) {
    for await (const { toolDenialKind, toolUseResult, message } of entriesOf<ClaudeEntry>(file)) {
      const isRefused = toolDenialKind || (typeof toolUseResult === 'string' && CLAUDE_DENIED.test(toolUseResult));
      for (const { id, name, input, tool_use_id } of Array.isArray(message?.content) ? message.content : []) {
        if (id && name) calls.set(id, refusal(name, input));
        const call = isRefused && calls.get(tool_use_id);
        if (call) yield call;
      }
    }
  }
}
