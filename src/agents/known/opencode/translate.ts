// Between opencode's terms and those of the hooks that Spinney knows, which are Claude Code's and Codex's.

import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { type Fields, fieldsOf } from '../../../base/fields.ts';
import { shellWord } from '../../../base/text.ts';

export interface PluginOptions {
  /** Set for a headless run, with the file in which to list the calls that it is refused. */
  task?: { refusals: string };
}

export interface HookedCall {
  tool_name: string;
  tool_input: Fields;
  cwd: string;
}

/** Each of its tools that the guard looks at, or that asks the user. */
const TOOLS: Record<string, (input: Fields) => [name: string, input: Fields]> = {
  write: ({ path, content }) => ['Write', { file_path: path, content }],
  edit: ({ path, oldString, newString, replaceAll }) => [
    'Edit',
    { file_path: path, old_string: oldString, new_string: newString, replace_all: replaceAll },
  ],
  patch: ({ patchText }) => ['apply_patch', { command: patchText }],
  shell: ({ command }) => ['Bash', { command }],
  read: ({ path }) => ['Read', { file_path: path }],
  grep: ({ path, include }) => ['Grep', { path, include }],
  // The guard reads this command, and nothing runs it.
  opencode_worktree_remove: ({ directory }) => [
    'Bash',
    { command: `git worktree remove -- ${shellWord(String(directory))}` },
  ],
  question: ({ questions }) => [
    'AskUserQuestion',
    { questions: [questions].flat().map((each) => ({ ...fieldsOf(each), multiSelect: !!fieldsOf(each).multiple })) },
  ],
};

/** Any other tool keeps its own name. */
export function hookedCall(tool: string, given: unknown, folder: string): HookedCall {
  const input = fieldsOf(given);
  const [tool_name, tool_input] = (Object.hasOwn(TOOLS, tool) && TOOLS[tool]?.(input)) || [tool, input];
  const workdir = tool === 'shell' && typeof input.workdir === 'string' ? input.workdir : '.';
  return { tool_name, tool_input, cwd: resolve(folder, workdir.replace(/^~(?=\/|$)/, homedir)) };
}

/** The space keeps a prompt from being read as an option. "--" cannot, since `opencode run` repeats what follows it. */
export function padded(prompt: string): string {
  return ` ${prompt} `;
}

/** Undoes `padded`, and the quoting that `opencode run` adds to an argument with a space. Text from stdin may follow. */
export function unpadded(message: string): string {
  return message.replace(/^" (.*?) "/s, (_, prompt: string) => prompt.replaceAll('\\"', '"'));
}
