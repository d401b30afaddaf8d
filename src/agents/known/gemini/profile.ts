import { realpath } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { mapAsync } from 'es-toolkit';
import { parse } from 'jsonc-parser';
import { stringify } from 'smol-toml';
import { isWithin } from '../../../base/files.ts';
import { KNOWN_AGENTS } from '../../../base/known-agents.ts';
import { writeInFolder } from '../../../base/state-file.ts';
import { homeOf } from '../../../base/user-folders.ts';
import type { Refusal } from '../../../protocol/methods/tasks.ts';
import { asText, notAsCommand, onlyOptions, takeOption } from '../../arguments.ts';
import { HOOK_TIMEOUT_SECONDS, type HookDialect, type HookTable, hookTable, MCP_SERVER } from '../../hooks.ts';
import { modelOption } from '../../modes.ts';
import { entriesOf, readJsonc, refusal, type ToolInput, transcriptsSince, valueIn } from '../../own-files.ts';
import type {
  AgentPlace,
  Conversation,
  ConversationStart,
  LaunchContext,
  PreparedLaunch,
  Profile,
  QuestionContext,
  QuestionLaunch,
} from '../../profile.ts';
import { geminiTranscripts } from './conversations.ts';
import { geminiMetering } from './usage.ts';

function homeFile({ env }: AgentPlace, ...parts: string[]): string {
  return join(env.GEMINI_CLI_HOME || homeOf(env), '.gemini', ...parts);
}

const SYSTEM = process.platform === 'darwin' ? '/Library/Application Support/GeminiCli' : '/etc/gemini-cli';

/** The part of Gemini CLI's settings that bears on a launch. */
interface GeminiSettings {
  security?: { folderTrust?: { enabled?: boolean } };
  general?: { defaultApprovalMode?: string };
  hooksConfig?: { enabled?: boolean };
}

/** Each source of settings, the one that counts most first. */
async function settingsLayers(place: AgentPlace): Promise<GeminiSettings[]> {
  const { env, cwd } = place;
  const files = [
    env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM, 'settings.json'),
    join(cwd, '.gemini/settings.json'),
    homeFile(place, 'settings.json'),
    env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(SYSTEM, 'system-defaults.json'),
  ];
  return (await Promise.all(files.map(readJsonc<GeminiSettings>))).filter((layer) => !!layer);
}

function runsHooks(layers: GeminiSettings[]): boolean {
  return valueIn(layers, ({ hooksConfig }) => hooksConfig?.enabled) ?? true;
}

interface Trust {
  /** With `asks`, it has been set up, and will ask about this folder. */
  state: 'trusted' | 'distrusted' | 'asks' | 'unknown';
  /** It comes from the main checkout, so Gemini CLI has to be told. */
  isCarriedOver?: boolean;
}

/** Its trust goes by path. A worktree outside the main checkout gets the answer that one inside would. */
async function trustIn(context: AgentPlace & Partial<Pick<QuestionContext, 'isolation'>>): Promise<Trust> {
  const { env, cwd, isolation } = context;
  if (env.GEMINI_RESTRICTED_MODE === 'true' || env.GEMINI_CLI_TRUST_WORKSPACE === 'false')
    return { state: 'distrusted' };
  const settings = await readJsonc<GeminiSettings>(homeFile(context, 'settings.json'));
  if (settings?.security?.folderTrust?.enabled === false || env.GEMINI_CLI_TRUST_WORKSPACE === 'true')
    return { state: 'trusted' };
  const file = env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || homeFile(context, 'trustedFolders.json');
  // It weighs the user's answers with the longest path first.
  const answers = Object.entries((await readJsonc<object>(file)) ?? {}).sort(([a], [b]) => b.length - a.length);
  const rules = await mapAsync(answers, async ([path, answer]) => {
    const folder = answer === 'TRUST_PARENT' ? dirname(path) : path;
    return { folder: await realpath(folder).catch(() => folder), isTrusted: answer !== 'DO_NOT_TRUST' };
  });
  const ruleFor = (path: string): (typeof rules)[0] | undefined => rules.find((each) => isWithin(path, each.folder));
  const own = ruleFor(cwd);
  // An answer that was given for the worktrees, and not for a folder above both, stands.
  const inherits = isolation && (!own || isWithin(isolation.mainCheckout, own.folder));
  const rule = (inherits && ruleFor(join(isolation.mainCheckout, relative(isolation.worktree, cwd)))) || own;
  if (!rule) return { state: settings ? 'asks' : 'unknown' };
  return { state: rule.isTrusted ? 'trusted' : 'distrusted', isCarriedOver: rule.isTrusted !== own?.isTrusted };
}

/** The first line of a transcript. */
interface Header {
  sessionId: string;
  startTime: string;
}

/** The conversations held in a folder, the latest first. */
async function* conversationsIn(since: number, place: AgentPlace): AsyncGenerator<Conversation> {
  const known = await readJsonc<{ projects?: Record<string, unknown> }>(homeFile(place, 'projects.json'));
  const slug = known?.projects?.[place.cwd];
  if (typeof slug !== 'string') return;
  const chats = homeFile(place, 'tmp', slug, 'chats');
  for await (const { transcript, header } of transcriptsSince<Header>(since, chats, 'session-*.jsonl')) {
    // As it starts, it adds a summary to the conversation that came before.
    const isOlder = Date.parse(header.startTime ?? '') < since;
    if (header.sessionId && !isOlder) yield { id: header.sessionId, transcript };
  }
}

interface TranscriptEntry {
  toolCalls?: { name: string; args?: ToolInput; status?: string; resultDisplay?: unknown }[];
}

/** Headless, it hides the tools that it would have to ask about. */
const REFUSED =
  /^Tool (execution (denied|blocked|for .* requires user confirmation)|"(write_file|replace|run_shell_command|web_fetch|activate_skill)" not found)/;

async function* refusals(transcript: string): AsyncGenerator<Refusal> {
  for await (const { toolCalls = [] } of entriesOf<TranscriptEntry>(transcript))
    for (const { name, args, status, resultDisplay } of toolCalls)
      if (status === 'error' && REFUSED.test(`${resultDisplay}`)) yield refusal(name, args);
}

const DIALECT: HookDialect = {
  // Gemini would paste a plain variable's value into the command. The default is for a run outside Spinney.
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the shell's syntax
  runner: '"${SPINNEY_HOOK-true}"',
  before: 'BeforeTool',
  after: 'AfterTool',
  timeout: HOOK_TIMEOUT_SECONDS * 1000,
};
const EVENTS = ['SessionStart', 'BeforeAgent', 'Notification', 'AfterAgent'];
const HOOKS = hookTable(DIALECT, KNOWN_AGENTS.gemini.tools, EVENTS, '^(ask_user|run_shell_command)$');

function withHooks(text: string, withMcp: boolean): string {
  const settings: { hooks?: HookTable; mcpServers?: object } = { ...parse(text) };
  const hooks = { ...settings.hooks };
  for (const [event, ours] of Object.entries(HOOKS)) {
    const theirs = Array.isArray(hooks[event]) ? hooks[event] : [];
    hooks[event] = [...theirs.filter((group) => !JSON.stringify(group).includes('SPINNEY_HOOK')), ...ours];
  }
  const mcpServers = { ...settings.mcpServers, spinney: withMcp ? MCP_SERVER : undefined };
  return `${JSON.stringify({ ...settings, hooks, mcpServers }, null, 2)}\n`;
}

const PROMPT_OPTION = '--prompt-interactive=';
const INPUT_BOX = /Type your message/;
const HISTORY_AND_INPUT_BOX = /^ > \S[\s\S]*Type your message/m;

function conversationArgs(beginning: ConversationStart, takesId: boolean): string[] {
  if (beginning.kind === 'resume') return [`--resume=${beginning.from.id}`];
  if (beginning.kind === 'fork') return [`--session-file=${beginning.from.transcript}`];
  return takesId && beginning.kind === 'new' ? [`--session-id=${beginning.id}`] : [];
}

/** Without hooks to tell it, it reads GEMINI.md in each folder that it is given. */
async function isolationArgs({ isolation, folder, hasHooksFile }: LaunchContext): Promise<string[]> {
  if (!isolation || hasHooksFile) return [];
  const given = join(folder, 'spinney');
  await writeInFolder(join(given, 'GEMINI.md'), isolation.text);
  return [`--include-directories=${given}`];
}

const AUTO_EDIT = '--approval-mode=auto_edit';
const CHOOSES_MODE = /^(-y$|--(yolo|approval-?mode))/i;
/** Unlike the others, it takes no options before one of these. */
const SUBCOMMAND = /^(mcp|extensions?|skills?|hooks?)$/;

/** Lets a task edit its worktree. The user's policies outrank the mode, so what they deny stays denied. */
async function permissions(context: LaunchContext, trust: Trust): Promise<Pick<PreparedLaunch, 'args' | 'toEdit'>> {
  const { isHeadless, isOwnTask, hasHooksFile, usersArgs, args } = context;
  if (!isHeadless || SUBCOMMAND.test(args[0] ?? '') || usersArgs.some((arg) => CHOOSES_MODE.test(arg)))
    return { args: [] };
  const layers = await settingsLayers(context);
  // It ignores "yolo" there.
  if (layers.some(({ general }) => (general?.defaultApprovalMode ?? 'yolo') !== 'yolo')) return { args: [] };
  // In a folder that is not trusted it loads no hooks, even when it is told to go on.
  const isTrusted = trust.state === 'trusted' || (trust.state === 'unknown' && !usersArgs.includes('--skip-trust'));
  return isOwnTask && hasHooksFile && runsHooks(layers) && isTrusted
    ? { args: [AUTO_EDIT] }
    : { args: [], toEdit: AUTO_EDIT };
}

/** One harmless tool stays, so that the model's server is never sent an empty list of them. */
const NO_TOOLS = stringify({
  rule: [
    { toolName: '*', decision: 'deny', priority: 998 },
    { toolName: 'list_directory', decision: 'allow', priority: 999 },
  ],
});

/** It runs elsewhere, since it saves every conversation, and in the worktree this would pass for the session's latest. */
async function question(context: QuestionContext): Promise<QuestionLaunch> {
  const { args, folder } = context;
  const policy = join(folder, 'policy.toml');
  await writeInFolder(policy, NO_TOOLS);
  await writeInFolder(join(folder, KNOWN_AGENTS.gemini.hooksFile), JSON.stringify({ hooksConfig: { enabled: false } }));
  const bare = [`--policy=${policy}`, '--extensions=none', '--allowed-mcp-server-names=none'];
  const isTrusted = args.includes('--skip-trust') || (await trustIn(context)).state === 'trusted';
  const env = { GEMINI_CLI_TRUST_WORKSPACE: `${isTrusted}` };
  return { args: [...bare, ...onlyOptions(args, ['--model', '-m'])], env, cwd: folder };
}

export const gemini: Profile = {
  promptArgs: (prompt) => [PROMPT_OPTION + notAsCommand(prompt)],
  headlessArgs: (prompt) => [`--prompt=${notAsCommand(prompt)}`],
  withModel: modelOption('--model', '-m'),
  modelOn: (screen) => /\/model.*\n.* (gemini-[\w.-]+|Auto)(?= |$).*(?!\s*\S)/m.exec(screen)?.[1]?.toLowerCase(),
  // It passes over the option in a folder that is not trusted, or if its settings turn planning off.
  planning: {
    withArgs: (args) => [
      '--approval-mode=plan',
      ...takeOption(args, '--approval-mode', '--approvalMode').rest.filter((arg) => !CHOOSES_MODE.test(arg)),
    ],
    indicator: /^ (?:(?<on>plan) \S+ to manual|auto-accept edits \S+ to |\S+ to accept edits|YOLO \S+\+)/m,
  },
  question,
  async prepare(context) {
    const { beginning, isolation, args, promptArgs } = context;
    const trust = await trustIn(context);
    const { args: mode, toEdit } = await permissions(context, trust);
    // It would run its prompt behind the trust dialog, unguarded, and again when it restarts after that.
    const restarts = trust.state === 'asks';
    // It shows its input box before it has loaded a conversation, and the loading wipes out any turn begun by then.
    const ready = 'from' in beginning ? HISTORY_AND_INPUT_BOX : restarts ? INPUT_BOX : undefined;
    const [promptArg = ''] = promptArgs;
    // Any restart fails on an id that it has used, so it gets one only where nothing else would tell us its own.
    const takesId = beginning.kind === 'new' && !isolation && !restarts;
    return {
      args: [...conversationArgs(beginning, takesId), ...(await isolationArgs(context)), ...mode, ...args],
      env: trust.isCarriedOver ? { GEMINI_CLI_TRUST_WORKSPACE: `${trust.state === 'trusted'}` } : undefined,
      toEdit,
      withoutHooks: runsHooks(await settingsLayers(context)) ? undefined : 'its hooks are turned off',
      ready,
      typedPrompt: ready && promptArg.startsWith(PROMPT_OPTION) ? promptArg.slice(PROMPT_OPTION.length) : undefined,
      takesId,
    };
  },
  // What a hook adds at the start of a session costs a resumed conversation its first prompt.
  isolationEvents: ['BeforeAgent'],
  asText,
  refusals,
  hasHooks: true,
  hooksFile: { path: KNOWN_AGENTS.gemini.hooksFile, withHooks },
  ownsConversation: /^(-r|--resume|--session-id|--session-file)(=|$)/,
  async find(id, place) {
    for await (const conversation of conversationsIn(0, place)) if (conversation.id === id) return conversation;
    return undefined;
  },
  discover: conversationsIn,
  transcripts: geminiTranscripts,
  metering: geminiMetering,
  rules: [
    { state: 'needs-input', title: '^✋' },
    // Its title goes on saying that it works while it asks what to do about a usage limit.
    { state: 'needs-input', screen: '^│ Usage limit reached [^╭]*─╯(?![\\s\\S])' },
    { state: 'working', title: '^[✦⏲]' },
    // A dialog takes the place of the input box and the footer, so the screen ends with its border, or a hint if it is cut.
    { state: 'needs-input', screen: '─╯(\\s+Press Ctrl\\+O.*)?(?![\\s\\S])' },
    { state: 'idle', title: '^◇' },
  ],
  clearKey: '\x03',
  shellMode: /^ *shell mode enabled \(esc|^[ │]{1,2}! (?![\s\S]*^[ │]{1,2}[>*] )/m,
  dropsEnter: true,
  hasAnswerField: true,
  failure: /^\[API Error/,
};
