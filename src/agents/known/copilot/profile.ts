import { dirname, join } from 'node:path';
import { compact } from 'es-toolkit';
import { shadowing } from '../../../base/environment.ts';
import { exists } from '../../../base/files.ts';
import { KNOWN_AGENTS } from '../../../base/known-agents.ts';
import { writeInFolder } from '../../../base/state-file.ts';
import { copilotTranscript } from '../../../base/user-folders.ts';
import type { Refusal } from '../../../protocol/methods/tasks.ts';
import { asText, listOption, notAsCommand, takeOption } from '../../arguments.ts';
import { type HookDialect, type HookTable, hookTable, MCP_SERVER, reporting, USUAL_DIALECT } from '../../hooks.ts';
import { modelOption } from '../../modes.ts';
import { entriesOf, readJsonc, refusal } from '../../own-files.ts';
import type { LaunchContext, PreparedLaunch, Profile } from '../../profile.ts';
import { copilotTranscripts, forkConversation } from './conversations.ts';

const MANAGED_SETTINGS = '/etc/github-copilot/managed-settings.json';

/** It has no `onFailure`, since it denies a call whenever a hook fails. */
const DIALECT: HookDialect = { ...USUAL_DIALECT, guardOptions: undefined };

/** Each hook costs a process, and only a run with a screen has dialogs, or goes on after an error. */
function hooksFor({ isHeadless }: LaunchContext, instructsByHook: boolean): HookTable {
  const events = ['UserPromptSubmit', 'SubagentStart', 'Stop', ...(instructsByHook ? ['SessionStart'] : [])];
  const onScreen = reporting(DIALECT, isHeadless ? [] : ['PermissionRequest', 'PostToolUseFailure', 'ErrorOccurred']);
  return { ...hookTable(DIALECT, KNOWN_AGENTS.copilot.tools, events), ...onScreen };
}

async function pluginArgs(context: LaunchContext, instructsByHook: boolean): Promise<string[]> {
  const plugin = join(context.folder, 'copilot-plugin');
  const manifest = { name: 'spinney', description: 'Keeps this session in its worktree, and reports its state' };
  await writeInFolder(join(plugin, '.claude-plugin', 'plugin.json'), JSON.stringify(manifest));
  await writeInFolder(
    join(plugin, 'hooks', 'hooks.json'),
    JSON.stringify({ hooks: hooksFor(context, instructsByHook) }),
  );
  const mcp = { mcpServers: { spinney: { ...MCP_SERVER, tools: ['*'] } } };
  return [`--plugin-dir=${plugin}`, ...(context.withMcp ? [`--additional-mcp-config=${JSON.stringify(mcp)}`] : [])];
}

/** Puts the isolation text where it joins the system prompt, and so outlasts a compaction. Undefined if it cannot. */
async function writeInstructions({ isolation, folder, usersArgs }: LaunchContext): Promise<string | undefined> {
  // Its list of folders has no way to quote a comma.
  if (!isolation || folder.includes(',') || usersArgs.includes('--no-custom-instructions')) return undefined;
  const file = join(folder, 'copilot-instructions', 'spinney.instructions.md');
  await writeInFolder(file, isolation.text);
  return dirname(file);
}

/** It continues with `--session-id` too, since `--resume` would move it to the folder where the conversation began. */
async function conversationIdFor(context: LaunchContext): Promise<string | undefined> {
  const { beginning } = context;
  if (beginning.kind === 'fork') return (await forkConversation(beginning.from, context)).id;
  return beginning.kind === 'resume' ? beginning.from.id : beginning.kind === 'new' ? beginning.id : undefined;
}

/** The user has said which files it may write. What they deny stays denied in any case. */
function hasDecided({ usersArgs, env }: LaunchContext): boolean {
  return (
    /^\s*(true|1|yes|on|y)\s*$/i.test(env.COPILOT_ALLOW_ALL ?? '') ||
    usersArgs.some((arg) => /^--(yolo|allow-all(-tools)?)$/.test(arg)) ||
    listOption(usersArgs, '--allow-tool').some((rules) => /(^|[\s,])write($|[\s,(])/.test(rules))
  );
}

/** A task may edit its own worktree, as long as the guard keeps it there. */
function permissions(context: LaunchContext, isGuarded: boolean): Pick<PreparedLaunch, 'args' | 'toEdit'> {
  const { isHeadless, isOwnTask, isolation } = context;
  if (!isHeadless || hasDecided(context)) return { args: [] };
  if (!isOwnTask || !isolation || !isGuarded) return { args: [], toEdit: '--allow-tool=write' };
  // Its rules have no quoting, so a wildcard stands for each character that could be syntax.
  const pattern = isolation.worktree.replace(/[^\p{L}\p{N}_./ -]/gu, '*');
  return { args: [`--allow-tool=write(${pattern}/**)`] };
}

interface ToolEvent {
  type?: string;
  data?: {
    toolCallId?: string;
    toolName?: string;
    arguments?: { command?: unknown; path?: unknown; url?: unknown };
    error?: { code?: string };
  };
}

async function* refusals(transcript: string): AsyncGenerator<Refusal> {
  const calls = new Map<string | undefined, Refusal>();
  for await (const { type, data: { toolCallId, toolName, arguments: input, error } = {} } of entriesOf<ToolEvent>(
    transcript,
  )) {
    if (type === 'tool.execution_start' && toolName)
      calls.set(toolCallId, refusal(toolName, { ...input, file_path: input?.path }));
    const call = error?.code === 'denied' && calls.get(toolCallId);
    if (call) yield call;
  }
}

/** The footer is all that lies under the input box's lower border. The same words above it are conversation. */
const IN_FOOTER = '(?![\\s\\S]*^─{8,}$)';
const INPUT_BOX = '^─{8,}\\n[❯!][\\s\\S]*^─{8,}\\n';
/** A server that it has left running in the background is not work under way. */
const BUSY = ' [○◎◉●∙] (?!Waiting for background shells)';

export const copilot: Profile = {
  promptArgs: (prompt) => [`--interactive=${asText(prompt)}`],
  headlessArgs: (prompt) => ['--silent', `--prompt=${notAsCommand(prompt)}`],
  ignoresStdin: true,
  withModel: modelOption('--model'),
  planning: {
    // With autopilot, it would approve its own plan.
    withArgs: (args) => [
      '--plan',
      ...takeOption(args, '--mode').rest.filter((arg) => !/^--(plan|autopilot|yolo|allow-all(-tools)?)$/.test(arg)),
    ],
    indicator: /^─{8,}\n (?:.* · )?(?:(?<on>Plan)|Interactive|Autopilot) · /m,
    isCertainIn: 'copilot',
  },
  async prepare(context) {
    const managed = await readJsonc<{ allowManagedHooksOnly?: boolean }>(MANAGED_SETTINGS);
    const withoutHooks = managed?.allowManagedHooksOnly ? 'its hooks are turned off' : undefined;
    const instructions = await writeInstructions(context);
    const folders = compact([context.env.COPILOT_CUSTOM_INSTRUCTIONS_DIRS, instructions]);
    const conversationId = await conversationIdFor(context);
    const { args: allowed, toEdit } = permissions(context, !withoutHooks);
    return {
      args: [
        ...(await pluginArgs(context, !!context.isolation && !instructions)),
        ...(conversationId ? [`--session-id=${conversationId}`] : []),
        ...allowed,
        ...context.args,
      ],
      // Its input box would otherwise be drawn differently from one terminal to the next.
      env: shadowing(context.env, { COPILOT_PROMPT_FRAME: '0', COPILOT_CUSTOM_INSTRUCTIONS_DIRS: folders.join(',') }),
      takesId: true,
      conversationId,
      withoutHooks,
      toEdit,
    };
  },
  asText,
  // Copilot CLI sends itself such a prompt when background work has ended.
  asTyped: (prompt) => (prompt.startsWith('<system_notification>') ? undefined : prompt),
  refusals,
  hasHooks: true,
  // Not every kind of subagent reads instructions.
  isolationEvents: ['SessionStart', 'SubagentStart'],
  ownsConversation: /^(-r|--resume|--continue|--session-id|--connect)(=|$)/,
  onHost: { startArgs: ['--session-id={id}'], resumeArgs: ['--session-id={id}'] },
  async find(id, place) {
    const transcript = copilotTranscript(id, place.env);
    return (await exists(transcript)) ? { id, transcript } : undefined;
  },
  transcripts: copilotTranscripts,
  rules: [
    { state: 'working', screen: `^─{8,}\\n${BUSY}${IN_FOOTER}[\\s\\S]*\\b(esc|cancelling)\\b` },
    { state: 'needs-input', screen: `\\b(enter|esc) (to )?(select|accept|cancel|close)\\b(.*\\n){0,3}.*(?![\\s\\S])` },
    { state: 'idle', screen: `${INPUT_BOX}(?!${BUSY})${IN_FOOTER}` },
  ],
  isScreenFirst: true,
  doingIn: (title) => title.replace(/( - )?GitHub Copilot$/, ''),
  clearKey: '\x03',
  shellMode: /^─{8,}\n(?:!(?: |$)| (?:.* · )?Shell · )/m,
  // Esc twice, in a form that cannot be taken for Alt+Esc.
  interruptKey: '\x1b[27u\x1b[27u',
  returnsPrompt: true,
  sharesItsName: true,
};
