import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { KNOWN_AGENTS } from '../../base/known-agents.ts';
import { writeInFolder } from '../../base/state-file.ts';
import { asText, notAsCommand, takeOption } from '../arguments.ts';
import { hookTable, MCP_SERVER, reporting, USUAL_DIALECT } from '../hooks.ts';
import type { ConversationStart, LaunchContext, Profile } from '../profile.ts';
import { valueIn } from '../settings.ts';
import { findFiles } from '../transcripts.ts';
import { withPermissions } from './permissions.ts';
import { claudeRefusals } from './refusals.ts';
import { type ClaudeSettings, claudeHome, isSandboxed, settingsLayers } from './settings.ts';

const HOOKS = hookTable(USUAL_DIALECT, KNOWN_AGENTS.claude.tools, [
  'SessionStart',
  'UserPromptSubmit',
  'PermissionRequest',
  'PostToolUseFailure',
  'SubagentStart',
  'Stop',
  'StopFailure',
]);

/** The first waits for the worktree's installs. */
const WORKTREE_HOOKS = reporting({ ...USUAL_DIALECT, timeout: 30 * 60 }, ['WorktreeCreate', 'WorktreeRemove']);

const NO_HOOKS = ['--safe-mode', '--bare'];

/** Without this, an old conversation keeps its old system prompt, and a fork believes that it is still the original. */
const FRESH_SYSTEM_PROMPT = ['--system-prompt-snapshot', 'off'];

function conversationArgs(beginning: ConversationStart): string[] {
  if (beginning.kind === 'asTyped') return [];
  if (beginning.kind === 'new') return ['--session-id', beginning.id];
  const fork = beginning.kind === 'fork' ? ['--fork-session', '--session-id', beginning.id] : [];
  return ['--resume', beginning.from.id, ...fork, ...FRESH_SYSTEM_PROMPT];
}

function whyUnguarded({ usersArgs }: LaunchContext, layers: ClaudeSettings[]): string | undefined {
  if (usersArgs.some((arg) => NO_HOOKS.includes(arg))) return 'an option of yours turns its hooks off';
  const isOff =
    valueIn(layers, (layer) => layer.disableAllHooks) || layers.some((layer) => layer.allowManagedHooksOnly);
  return isOff ? 'its hooks are turned off' : undefined;
}

/** Hooks go in a plugin, because a second `--settings`, the user's or ours, would replace the first. */
async function pluginArgs(context: LaunchContext, layers: ClaudeSettings[]): Promise<string[]> {
  const plugin = join(context.folder, 'claude-plugin');
  const manifest = { name: 'spinney', description: 'Keeps this session in its worktree, and reports its state' };
  // Only one hook can make a worktree, and the user's comes first.
  const hooks = { ...HOOKS, ...(layers.some((layer) => layer.hooks?.WorktreeCreate) ? {} : WORKTREE_HOOKS) };
  await writeInFolder(join(plugin, '.claude-plugin', 'plugin.json'), JSON.stringify(manifest));
  await writeInFolder(join(plugin, 'hooks', 'hooks.json'), JSON.stringify({ hooks }));
  const mcp = context.withMcp ? ['--mcp-config', JSON.stringify({ mcpServers: { spinney: MCP_SERVER } })] : [];
  // In this order, since the first takes every word up to the next option.
  return [...mcp, '--plugin-dir', plugin];
}

/** Only one appended prompt counts, so the user's and ours go as one. */
async function withIsolation({ args, isolation, cwd }: LaunchContext): Promise<string[]> {
  if (!isolation) return args;
  const inline = takeOption(args, '--append-system-prompt');
  const { value: file, rest } = takeOption(inline.rest, '--append-system-prompt-file');
  const parts = [inline.value, file && (await readFile(resolve(cwd, file), 'utf8')), isolation.text];
  return ['--append-system-prompt', parts.filter(Boolean).join('\n\n'), ...rest];
}

/** Even after `--`, it runs a one-word prompt that names a subcommand. A trailing space stops that. */
function promptArgs(prompt: string): string[] {
  return ['--', notAsCommand(/\s/.test(prompt) ? prompt : `${prompt} `)];
}

export const claude: Profile = {
  promptArgs,
  headlessArgs: (prompt) => ['--print', ...promptArgs(prompt)],
  async prepare(context) {
    const layers = await settingsLayers(context);
    const withoutHooks = whyUnguarded(context, layers);
    const { args, toEdit } = await withPermissions(context, layers, !withoutHooks);
    return {
      args: [
        ...(await pluginArgs(context, layers)),
        ...conversationArgs(context.beginning),
        ...(await withIsolation({ ...context, args })),
      ],
      // Its agent view moves the conversation to a daemon, which would outlive the pane and the worktree.
      env: { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1' },
      takesId: true,
      withoutHooks,
      toEdit,
      makesPlaceholders:
        process.platform === 'linux' ? async () => isSandboxed(await settingsLayers(context)) : undefined,
    };
  },
  asText,
  refusals: claudeRefusals,
  hasHooks: true,
  // Subagents do not get the appended prompt.
  isolationEvents: ['SubagentStart'],
  ownsConversation: /^(-c|--continue|-r|--resume|--session-id|--from-pr)(=|$)/,
  onHost: { startArgs: ['--session-id', '{id}'], resumeArgs: ['--resume', '{id}'] },
  async find(id, place) {
    const [transcript] = await findFiles(join(claudeHome(place), 'projects'), `*/${id}.jsonl`);
    return transcript ? { id, transcript } : undefined;
  },
  rules: [
    {
      state: 'needs-input',
      screen: '^\\s*(enter to (confirm|select)|tab to amend|esc to cancel|press enter to continue)',
    },
    { state: 'working', title: '^[◐◑◒◓\\u2800-\\u28ff] ' },
    { state: 'idle', title: '^✳ ' },
  ],
  clearKey: '\x03',
};
