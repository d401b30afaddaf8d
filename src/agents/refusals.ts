import { join } from 'node:path';
import type { Refusal } from '../protocol/tasks.ts';
import { entriesOf, matching } from './transcripts.ts';

/** No hook reports every refusal, but each agent's transcript does. */

const MAX_SUBJECT_CHARS = 200;

interface Input {
  command?: unknown;
  file_path?: unknown;
  notebook_path?: unknown;
  url?: unknown;
}

function refusal(tool: string, { command, file_path, notebook_path, url }: Input = {}): Refusal {
  const subject = command ?? file_path ?? notebook_path ?? url;
  return { tool, subject: typeof subject === 'string' ? subject.slice(0, MAX_SUBJECT_CHARS) : null };
}

interface ClaudeEntry {
  toolDenialKind?: string;
  toolUseResult?: unknown;
  message?: { content?: string | { id?: string; name?: string; input?: Input; tool_use_id?: string }[] };
}

/** A deny rule for a file is not marked as the others are. */
const CLAUDE_DENIED = /^Error: .*denied by your permission settings/;

export async function* claudeRefusals(transcript: string): AsyncGenerator<Refusal> {
  const subagents = await matching(join(transcript.replace(/\.jsonl$/, ''), 'subagents'), [/\.jsonl$/]);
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

interface CodexEntry {
  payload?: {
    call_id?: string;
    name?: string;
    input?: string;
    arguments?: string;
    output?: string | { text?: string }[];
  };
}

const CODEX_REFUSED =
  /^(Script error:\n)?(approval (request failed|policy is)|patch rejected|.*blocked by PreToolUse hook|\w+ failed.*Rejected\()/;

/** Most of its models call tools from a script, whose text is all that the transcript has. */
function codexCall(name: string, input: string): Refusal {
  const tool = (name === 'exec' && /\btools\.(\w+)/.exec(input)?.[1]) || name;
  const command = /\bcmd"?:\s*"((?:[^"\\]|\\.)*)"/.exec(input)?.[1];
  return refusal(tool, { command, file_path: /\*\*\* \w+ File: (.+?)(\\n|\n)/.exec(input)?.[1] });
}

export async function* codexRefusals(transcript: string): AsyncGenerator<Refusal> {
  const calls = new Map<string | undefined, Refusal>();
  for await (const { payload } of entriesOf<CodexEntry>(transcript)) {
    const { call_id: id, name, input, arguments: json, output } = payload ?? {};
    if (id && name) calls.set(id, codexCall(name, `${input ?? json}`));
    const texts = Array.isArray(output) ? output.map(({ text }) => text) : [output];
    const call = texts.some((text) => CODEX_REFUSED.test(`${text}`)) && calls.get(id);
    if (call) yield call;
  }
}

interface GeminiEntry {
  toolCalls?: { name: string; args?: Input; status?: string; resultDisplay?: unknown }[];
}

/** Headless, it hides the tools that it would have to ask about. */
const GEMINI_REFUSED =
  /^Tool (execution (denied|blocked|for .* requires user confirmation)|"(write_file|replace|run_shell_command|web_fetch|activate_skill)" not found)/;

export async function* geminiRefusals(transcript: string): AsyncGenerator<Refusal> {
  for await (const { toolCalls = [] } of entriesOf<GeminiEntry>(transcript))
    for (const { name, args, status, resultDisplay } of toolCalls)
      if (status === 'error' && GEMINI_REFUSED.test(`${resultDisplay}`)) yield refusal(name, args);
}
