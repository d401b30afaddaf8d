import { isAbsolute } from 'node:path';
import { type Fields, fieldsOf, textsIn } from '../base/fields.ts';

const EVENTS = ['PreToolUse', 'BeforeTool', 'PostToolUse', 'AfterTool'] as const;

export interface ToolCall {
  event: (typeof EVENTS)[number];
  tool: string;
  input: Fields;
  cwd: string;
  /** The id of the subagent of Claude Code that made it. */
  subagent?: string;
  /** The tool has run, and reported an error. */
  failed: boolean;
}

export function toolCallOf(payload: unknown): ToolCall {
  const fields = fieldsOf(payload);
  // Agents run a hook in their own current folder.
  const { tool_name: tool, cwd = process.cwd() } = fields;
  const event = EVENTS.find((known) => known === fields.hook_event_name);
  if (!event) throw new Error(`the payload's hook_event_name is none of ${EVENTS.join(', ')}`);
  if (typeof tool !== 'string' || tool === '') throw new Error('the payload has no tool_name');
  if (typeof cwd !== 'string' || !isAbsolute(cwd)) throw new Error("the payload's cwd is not an absolute path");
  const [subagent] = textsIn(fields.agent_id);
  const failed = Boolean(fieldsOf(fields.tool_response).error);
  return { event, tool, input: fieldsOf(fields.tool_input), cwd, subagent, failed };
}

export function hasRun({ event }: ToolCall): boolean {
  return event === 'PostToolUse' || event === 'AfterTool';
}

export interface Denial {
  path?: string;
  command?: string;
  /** One sentence, which names the file or the command. */
  reason: string;
  /** What to do instead. */
  hint: string;
}

/** What one tool call does, as far as can be told without running it. */
export interface Findings {
  denial?: Denial;
  /** Where its writes land. */
  writes?: string[];
  /** What it deletes, or moves away. */
  removes?: string[];
  reads?: string[];
  changesStash?: boolean;
}

export function noFindings(): Findings & Record<'writes' | 'removes' | 'reads', string[]> {
  return { writes: [], removes: [], reads: [] };
}
