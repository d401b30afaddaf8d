import { readFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { isWithin } from '../../../base/files.ts';
import { KNOWN_AGENTS } from '../../../base/known-agents.ts';
import { writeInFolder } from '../../../base/state-file.ts';
import { expandPath, homeOf } from '../../../base/user-folders.ts';
import type { Refusal } from '../../../protocol/methods/tasks.ts';
import { asText, listOption, notAsCommand, onlyOptions, takeOption } from '../../arguments.ts';
import { hookTable, MCP_SERVER, reporting, USUAL_DIALECT, USUAL_EVENTS } from '../../hooks.ts';
import { modelOption } from '../../modes.ts';
import {
  entriesOf,
  findFiles,
  readJsonc,
  refusal,
  type ToolInput,
  transcriptsSince,
  valueIn,
} from '../../own-files.ts';
import type { AgentPlace, ConversationStart, LaunchContext, Profile, SettingsContext } from '../../profile.ts';
import { claudeTranscripts } from './conversations.ts';
import { withMod } from './mod.ts';
import { claudeMetering } from './usage.ts';

const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** The part of Claude Code's settings that bears on a launch. */
interface ClaudeSettings {
  disableAllHooks?: boolean;
  allowManagedHooksOnly?: boolean;
  hooks?: Record<string, unknown>;
  permissions?: { defaultMode?: string; allow?: string[]; ask?: string[]; additionalDirectories?: string[] };
  sandbox?: { enabled?: boolean; autoAllowBashIfSandboxed?: boolean; filesystem?: { denyWrite?: string[] } };
}

function claudeHome({ env }: AgentPlace): string {
  return env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude');
}

const readLayer = readJsonc<ClaudeSettings>;

/** What the user's own `--settings` holds. Undefined if that cannot be read, which is for Claude Code to report. */
async function givenSettings({ args, cwd }: SettingsContext): Promise<ClaudeSettings | undefined> {
  const { value = '{}' } = takeOption(args, '--settings');
  return value.trimStart().startsWith('{') ? parse(value) : readLayer(resolve(cwd, value));
}

/** Each source of settings, the one that counts most first. */
async function settingsLayers(context: SettingsContext): Promise<ClaudeSettings[]> {
  const { cwd, isolation } = context;
  const managed = await findFiles(MANAGED, 'managed-settings.d/*.json');
  const layers = await Promise.all([
    ...[...managed.reverse(), join(MANAGED, 'managed-settings.json')].map(readLayer),
    givenSettings(context),
    ...[isolation?.mainCheckout ?? cwd, cwd].map((folder) => readLayer(join(folder, '.claude/settings.local.json'))),
    readLayer(join(cwd, '.claude/settings.json')),
    readLayer(join(claudeHome(context), 'settings.json')),
  ]);
  return layers.filter((layer) => layer !== undefined);
}

function isSandboxed(layers: ClaudeSettings[]): boolean {
  return valueIn(layers, ({ sandbox }) => sandbox?.enabled) === true;
}

const ACCEPT_EDITS = '--permission-mode=acceptEdits';
const CHOOSES_MODE = /^--(permission-|dangerously-skip-permissions)/;
const EDIT_RULE = /(^|[\s,])(Edit|Write)($|[\s,(])/;

/** The shell commands that the mode would let through along with edits, each with the uses that change a file. */
const FILE_COMMANDS: Record<string, string[]> = {
  ...Object.fromEntries(['mkdir', 'touch', 'rm', 'rmdir', 'mv', 'cp'].map((name) => [name, [`${name} *`]])),
  sed: ['sed -i*', 'sed * -i*', 'sed *--in-place*'],
};

function allowRules({ usersArgs }: LaunchContext, layers: ClaudeSettings[]): string[] {
  const given = listOption(usersArgs, '--allowedTools', '--allowed-tools');
  return [...given, ...layers.flatMap(({ permissions }) => permissions?.allow ?? [])];
}

/** The user has chosen a mode, or which files it may edit. */
function hasDecided(context: LaunchContext, layers: ClaudeSettings[]): boolean {
  return (
    context.usersArgs.some((arg) => CHOOSES_MODE.test(arg)) ||
    layers.some(({ permissions }) => permissions?.defaultMode) ||
    allowRules(context, layers).some((rule) => EDIT_RULE.test(rule))
  );
}

/** Rules that take back what the mode allows beyond edits in the worktree. One would override an allowance of the user's. */
function beyondEdits(context: LaunchContext, layers: ClaudeSettings[]): string[] {
  const { usersArgs, cwd, env } = context;
  const rules = allowRules(context, layers);
  const runsAnything =
    isSandboxed(layers) && valueIn(layers, ({ sandbox }) => sandbox?.autoAllowBashIfSandboxed) !== false;
  const isAllowed = (name: string): boolean =>
    runsAnything || rules.some((rule) => new RegExp(`\\bBash($|[\\s,]|\\((\\*|${name}\\b))`).test(rule));
  const commands = Object.entries(FILE_COMMANDS).flatMap(([name, uses]) => (isAllowed(name) ? [] : uses));
  const added = layers.flatMap(({ permissions }) => permissions?.additionalDirectories ?? []);
  const folders = [...listOption(usersArgs, '--add-dir'), ...added]
    .map((folder) => resolve(cwd, expandPath(folder, env) ?? folder))
    .filter((folder) => !isWithin(cwd, folder) && !isWithin(folder, context.isolation?.worktree ?? cwd));
  return [...commands.map((use) => `Bash(${use})`), ...folders.map((folder) => `Edit(/${folder}/**)`)];
}

/** Its sandbox opens all of the shared git folder but the hooks, the config and other worktrees, so our state too. */
async function closedToSandbox({ isolation }: LaunchContext, layers: ClaudeSettings[]): Promise<string[]> {
  const access = isSandboxed(layers) ? await isolation?.gitAccess?.() : undefined;
  // It cannot open a folder inside one that we close.
  return access?.readOnly.filter((path) => !access.writable.some((folder) => isWithin(folder, path))) ?? [];
}

/** A second `--settings` replaces the first, so the user's and ours go as one. */
async function withSettings(context: LaunchContext, ask: string[], denyWrite: string[]): Promise<string[]> {
  const given = ask.length + denyWrite.length > 0 && (await givenSettings(context));
  if (!given) return context.args;
  const { permissions, sandbox } = given;
  const filesystem = { ...sandbox?.filesystem, denyWrite: [...(sandbox?.filesystem?.denyWrite ?? []), ...denyWrite] };
  const settings: ClaudeSettings = {
    ...given,
    permissions: { ...permissions, ask: [...(permissions?.ask ?? []), ...ask] },
    sandbox: { ...sandbox, filesystem },
  };
  const file = join(context.folder, 'claude-settings.json');
  await writeInFolder(file, JSON.stringify(settings));
  return ['--settings', file, ...takeOption(context.args, '--settings').rest];
}

interface TranscriptEntry {
  toolDenialKind?: string;
  toolUseResult?: unknown;
  message?: { content?: string | { id?: string; name?: string; input?: ToolInput; tool_use_id?: string }[] };
}

/** A deny rule for a file is not marked as the others are. */
const DENIED = /^Error: .*denied by your permission settings/;

async function* refusals(transcript: string): AsyncGenerator<Refusal> {
  const subagents = await findFiles(transcript.replace(/\.jsonl$/, ''), 'subagents/*.jsonl');
  const calls = new Map<string | undefined, Refusal>();
  for (const file of [transcript, ...subagents]) {
    for await (const { toolDenialKind, toolUseResult, message } of entriesOf<TranscriptEntry>(file)) {
      const isRefused = toolDenialKind || (typeof toolUseResult === 'string' && DENIED.test(toolUseResult));
      for (const { id, name, input, tool_use_id } of Array.isArray(message?.content) ? message.content : []) {
        if (id && name) calls.set(id, refusal(name, input));
        const call = isRefused && calls.get(tool_use_id);
        if (call) yield call;
      }
    }
  }
}

const EVENTS = [...USUAL_EVENTS, 'PostToolUseFailure', 'SubagentStart', 'StopFailure'];
const HOOKS = hookTable(USUAL_DIALECT, KNOWN_AGENTS.claude.tools, EVENTS);

/** The first waits for the worktree's installs. */
const WORKTREE_HOOKS = reporting({ ...USUAL_DIALECT, timeout: 30 * 60 }, ['WorktreeCreate', 'WorktreeRemove']);

const NO_HOOKS = ['--safe-mode', '--bare'];

/** Without this, an old conversation keeps its old system prompt, and a fork believes that it is still the original. */
const FRESH_SYSTEM_PROMPT = ['--system-prompt-snapshot', 'off'];

function conversationArgs(beginning: ConversationStart): string[] {
  if (beginning.kind === 'asTyped') return [];
  if (beginning.kind === 'new') return ['--session-id', beginning.id];
  const fork = beginning.kind === 'fork' ? ['--fork-session', '--session-id', beginning.id] : [];
  const { id, transcript, isCopy } = beginning.from;
  return ['--resume', isCopy ? transcript : id, ...fork, ...FRESH_SYSTEM_PROMPT];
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

/** It tags a long paste, and tells itself by a prompt that work in the background is done. */
function asTyped(prompt: string): string | undefined {
  if (prompt.startsWith('<task-notification>')) return undefined;
  return prompt.replace(/<pasted_content( id="[^"]*")>\n?([\s\S]*?)\n?<\/pasted_content\1?>/g, '$2').trim();
}

/** A dialog takes the place of the input box. The same words above that box are a part of the conversation. */
const NO_BOX_BELOW = '(?![\\s\\S]*^───.*\\n[❯>!](?!\\s*\\d+\\. ))';

export const claude: Profile = {
  promptArgs,
  headlessArgs: (prompt) => ['--print', ...promptArgs(prompt)],
  withModel: modelOption('--model'),
  planning: {
    withArgs: (args) => [
      '--permission-mode=plan',
      ...takeOption(args, '--permission-mode').rest.filter((arg) => !arg.endsWith('-dangerously-skip-permissions')),
    ],
    indicator: /^ *(?:⏸|⏵⏵) (?:(?<on>plan mode)|[a-z' ]+) on\b/m,
    isCertainIn: 'claude',
  },
  question: async ({ args }) => ({
    args: [
      ...['--print', '--safe-mode', '--no-session-persistence', '--strict-mcp-config', '--tools='],
      ...onlyOptions(args, ['--model'], ['--settings'], ['--setting-sources']),
    ],
  }),
  async prepare(context) {
    const layers = await settingsLayers(context);
    const withoutHooks = whyUnguarded(context, layers);
    const cannotEdit = context.isHeadless && !hasDecided(context, layers);
    // A task may edit its own worktree, as long as the guard keeps it there.
    const grants = cannotEdit && context.isOwnTask && !withoutHooks;
    const ask = grants ? beyondEdits(context, layers) : [];
    const args = await withSettings(context, ask, await closedToSandbox(context, layers));
    const mod = withoutHooks ? undefined : await withMod(context.folder);
    return {
      args: [
        ...(await pluginArgs(context, layers)),
        ...(mod?.args ?? []),
        ...conversationArgs(context.beginning),
        ...(await withIsolation({ ...context, args: grants ? [ACCEPT_EDITS, ...args] : args })),
      ],
      // Its agent view moves the conversation to a daemon, which would outlive the pane and the worktree.
      env: { CLAUDE_CODE_DISABLE_AGENT_VIEW: '1', ...mod?.env },
      takesId: true,
      withoutHooks,
      toEdit: cannotEdit && !grants ? ACCEPT_EDITS : undefined,
    };
  },
  isSandboxed: process.platform === 'linux' ? async (context) => isSandboxed(await settingsLayers(context)) : undefined,
  asText,
  asTyped,
  refusals,
  hasHooks: true,
  // Subagents do not get the appended prompt.
  isolationEvents: ['SubagentStart'],
  ownsConversation: /^(-c|--continue|-r|--resume|--session-id|--from-pr)(=|$)/,
  onHost: { startArgs: ['--session-id', '{id}'], resumeArgs: ['--resume', '{id}'] },
  async find(id, place) {
    const [transcript] = await findFiles(join(claudeHome(place), 'projects'), `*/${id}.jsonl`);
    return transcript ? { id, transcript } : undefined;
  },
  async latestIn(place) {
    const folder = join(claudeHome(place), 'projects', place.cwd.replace(/[^a-zA-Z0-9]/g, '-'));
    // Two folders may have one such name.
    for await (const { transcript } of transcriptsSince(0, folder, '*.jsonl'))
      for await (const { cwd } of entriesOf<{ cwd?: string }>(transcript))
        if (cwd === place.cwd) return { id: basename(transcript, '.jsonl'), transcript };
    return undefined;
  },
  transcripts: claudeTranscripts,
  metering: claudeMetering,
  rules: [
    { state: 'needs-input', screen: `^\\s*(enter to (confirm|select)|tab to amend|esc to cancel)${NO_BOX_BELOW}` },
    { state: 'needs-input', screen: `^\\s*press enter to continue${NO_BOX_BELOW}` },
    { state: 'working', title: '^[◐◑◒◓\\u2800-\\u28ff] ' },
    { state: 'idle', title: '^✳ ' },
  ],
  clearKey: '\x03',
  shellMode: /^─{8,}.*\n!(?:\s|$)|^ +! for shell mode$/m,
  returnsPrompt: true,
  hasAnswerField: true,
};
