import type { Refusal } from '../../protocol/tasks/methods.ts';
import { entriesOf, refusal } from '../transcripts.ts';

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
