import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { isPlainObject, omit } from 'es-toolkit';
import type { Fields } from '../base/fields.ts';
import { QUESTION_TOOLS, TOOL_KINDS } from '../base/known-agents.ts';
import { MAX_LAST_MESSAGE_CHARS, MAX_REQUEST_CHARS, withinPromptLimit } from '../base/limits.ts';
import type { HookReport, ToolCall } from '../protocol/methods/agents.ts';

const BEFORE_TOOL = ['PreToolUse', 'BeforeTool'];
const REQUESTS = ['PermissionRequest', 'PermissionCheck'];
/** Gemini CLI's diff says what these two do, and the others only name its dialog. */
const NEEDLESS_DETAILS = ['originalContent', 'newContent', 'type', 'title'];
/** What Gemini CLI reports for a turn in which its model said nothing. */
const NO_RESPONSE = /^\[no response text\]$/;
/** Of a call that is too large, each field keeps this much. */
const START_CHARS = 10_000;
const MAX_FIELDS = 20;

function bounded(tool: string, input: Fields): ToolCall {
  if (JSON.stringify(input).length <= MAX_REQUEST_CHARS) return { tool, input };
  const starts = Object.entries(input)
    .slice(0, MAX_FIELDS)
    .map(([key, value]) => [
      key.slice(0, 100),
      (typeof value === 'string' ? value : JSON.stringify(value)).slice(0, START_CHARS),
    ]);
  return { tool, input: Object.fromEntries(starts), isCut: true };
}

/** The call that the user is being asked about, if this hook tells of one. */
function callIn({ hook_event_name: event, tool_name: tool, tool_input: input, details }: Fields): ToolCall | undefined {
  // The hook before that tool has told of its questions.
  if (event === 'Notification' && isPlainObject(details) && details.type !== 'ask_user')
    return bounded(`${details.type}`, omit(details, NEEDLESS_DETAILS));
  const asks =
    REQUESTS.includes(`${event}`) || (BEFORE_TOOL.includes(`${event}`) && Object.hasOwn(QUESTION_TOOLS, `${tool}`));
  return asks && isPlainObject(input) ? bounded(`${tool}`, input) : undefined;
}

/** Gemini CLI names a command's folder only to the hooks before and after that tool. */
function folderIn({ tool_name: tool, tool_input: input, cwd }: Fields): string | undefined {
  if (tool !== 'run_shell_command' || !isPlainObject(input)) return undefined;
  return resolve(`${cwd}`, `${input.dir_path ?? '.'}`);
}

/** The same for a call's request and for its end. */
function subjectIn({ tool_name: tool, tool_input: input, details, cwd }: Fields): string | undefined {
  const { command, file_path: path, filePath } = [input, details].find(isPlainObject) ?? {};
  const subject = command ?? path ?? filePath;
  if (typeof subject !== 'string') return undefined;
  const verb = TOOL_KINDS.get(`${tool}`) === 'read' ? 'read' : 'do';
  return createHash('sha256')
    .update(`${verb} ${subject.replace(`${cwd}/`, '').trim()}`)
    .digest('base64');
}

function withinMessageLimit(message: string): string {
  const rest = message.length - MAX_LAST_MESSAGE_CHARS;
  return rest > 0 ? `${message.slice(0, -rest)}\n\n[${rest} more characters are in its pane.]` : message;
}

export function reportFrom(payload: Fields): HookReport {
  const text = (key: string): string | undefined => (typeof payload[key] === 'string' ? payload[key] : undefined);
  const tasks: Fields[] = Array.isArray(payload.background_tasks) ? payload.background_tasks : [];
  const prompt = text('prompt');
  const message = text('last_assistant_message') ?? text('prompt_response')?.replace(NO_RESPONSE, '');
  const call = callIn(payload);
  const own = {
    conversation: text('session_id'),
    transcript: text('transcript_path'),
    turn: text('prompt_id') ?? text('turn_id'),
    model: text('model'),
    prompt: prompt && withinPromptLimit(prompt),
    message: message && withinMessageLimit(message),
  };
  return {
    event: text('hook_event_name') ?? '',
    kind: text('source') ?? text('notification_type'),
    ...(payload.agent_id ? {} : own),
    // A server that it left running in the background is not work under way.
    hasLiveChildren: tasks.some(({ type }) => type === 'subagent'),
    call: call && { ...call, cwd: text('cwd') },
    folder: folderIn(payload),
    subject: subjectIn(payload),
  };
}
