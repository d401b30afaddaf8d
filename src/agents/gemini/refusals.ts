import type { Refusal } from '../../protocol/tasks/methods.ts';
import { entriesOf, refusal, type ToolInput } from '../transcripts.ts';

interface GeminiEntry {
  toolCalls?: { name: string; args?: ToolInput; status?: string; resultDisplay?: unknown }[];
}

/** Headless, it hides the tools that it would have to ask about. */
const GEMINI_REFUSED =
  /^Tool (execution (denied|blocked|for .* requires user confirmation)|"(write_file|replace|run_shell_command|web_fetch|activate_skill)" not found)/;

export async function* geminiRefusals(transcript: string): AsyncGenerator<Refusal> {
  for await (const { toolCalls = [] } of entriesOf<GeminiEntry>(transcript))
    for (const { name, args, status, resultDisplay } of toolCalls)
      if (status === 'error' && GEMINI_REFUSED.test(`${resultDisplay}`)) yield refusal(name, args);
}
