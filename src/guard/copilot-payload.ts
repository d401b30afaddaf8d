// Copilot CLI names its events and tools as Claude Code does, but fills them in its own way.

import { COPILOT_PLUGIN_VARIABLE } from '../base/environment.ts';
import { unlessFailing } from '../base/errors.ts';
import { type Fields, fieldsOf, textsIn } from '../base/fields.ts';

/** It sets this for a plugin's hooks, and not for the commands that its model runs. */
export function isFromCopilot(env: NodeJS.ProcessEnv): boolean {
  return !!env[COPILOT_PLUGIN_VARIABLE];
}

function usualCall(tool: unknown, given: unknown): Fields {
  const input = fieldsOf(given);
  // For models that edit by patch, "Edit" is apply_patch.
  const [patch] = tool === 'Edit' && input.path === undefined ? textsIn(given, input.input, input.patch) : [];
  if (patch) return { tool_name: 'apply_patch', tool_input: { command: patch } };
  const isOfFile = tool === 'Write' || tool === 'Edit' || tool === 'Read';
  return isOfFile ? { tool_input: { ...input, file_path: input.path ?? input.file_path } } : {};
}

/** It runs this hook before it knows whether it will ask, so its screen has to say that. */
function usualRequest({ toolName, toolInput }: Fields): Fields {
  const { command, file_path: filePath, diff: fileDiff } = fieldsOf(toolInput);
  const call =
    toolName === 'bash'
      ? { tool_name: 'Bash', tool_input: { command } }
      : toolName === 'edit' && { tool_name: 'edit', tool_input: { filePath, fileDiff } };
  return { hook_event_name: 'PermissionCheck', ...call };
}

/** A model server's error comes as the JSON that it sent. */
function wordsOf(error: unknown): unknown {
  const { message } = fieldsOf(error);
  return fieldsOf(unlessFailing(() => JSON.parse(`${message}`))).message ?? message;
}

/** A payload of Copilot CLI's, as the other agents would have written it. */
export function fromCopilot(given: unknown): Fields {
  const payload = fieldsOf(given);
  const { hook_event_name: event, tool_name: tool, agent_id: subagent } = payload;
  const renamed = (name: string): Fields => ({ ...payload, hook_event_name: name });
  if (payload.hookName === 'permissionRequest') return { cwd: payload.cwd, ...usualRequest(payload) };
  if (event === undefined && payload.agentName) return renamed('SubagentStart');
  // A subagent's prompt and stop are no turn of the session's.
  if (subagent && tool === undefined) return renamed('SubagentEvent');
  if (event === 'ErrorOccurred' && payload.error_context === 'model_call')
    return { ...renamed('StopFailure'), last_assistant_message: wordsOf(payload.error) };
  return { ...payload, ...usualCall(tool, payload.tool_input) };
}
