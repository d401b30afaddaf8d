import { join } from 'node:path';
import { mapValues } from 'es-toolkit';
import { KNOWN_AGENTS } from '../../../base/known-agents.ts';
import type { Refusal } from '../../../protocol/methods/tasks.ts';
import { asText, notAsShell, onlyOptions } from '../../arguments.ts';
import { hookTable, MCP_SERVER, USUAL_DIALECT, USUAL_EVENTS } from '../../hooks.ts';
import { modelOption } from '../../modes.ts';
import { entriesOf, refusal, transcriptsSince } from '../../own-files.ts';
import type { LaunchContext, Profile, QuestionContext, QuestionLaunch } from '../../profile.ts';
import { readCodexCall } from './calls.ts';
import { type Answers, askAppServer, type ConfigLayer, chosenProfile, codexHome } from './config.ts';
import { codexTranscripts } from './conversations.ts';
import { sandboxFor } from './sandbox.ts';
import { overridesIn } from './server.ts';
import { codexMetering } from './usage.ts';

const HOOKS = hookTable(USUAL_DIALECT, KNOWN_AGENTS.codex.tools, USUAL_EVENTS, '^request_user_input');

/** JSON's strings and numbers are TOML's too. */
function toml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toml).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${toml(each)}`)}}`;
}

const setting = (key: string, value: unknown): string[] => ['-c', `${key}=${toml(value)}`];

const HOOK_ARGS = Object.entries(HOOKS).flatMap(([event, groups]) => setting(`hooks.${event}`, groups));
const MCP_ARGS = setting('mcp_servers.spinney', {
  ...MCP_SERVER,
  env_vars: ['SPINNEY_PROJECT', 'SPINNEY_SESSION_ID', 'XDG_STATE_HOME'],
});
const REPLACES_GUARD = /^(--config=|-c=?)?hooks(\.PreToolUse)?\s*=/;

/** The settings that depend on how Codex is configured. One would replace the user's, so we have to know theirs. */
function configArgs({ isolation, env }: LaunchContext, { hashes, config }: Answers, chosen: ConfigLayer): string[] {
  const trusted = mapValues(hashes ?? {}, (hash) => ({ trusted_hash: hash }));
  const hasHooks = Object.keys(trusted).length > 0;
  // Its switch to trust all hooks would run the user's unreviewed ones too. Without hashes, it asks the user.
  const args = hasHooks ? setting('hooks.state', trusted) : [];
  if (!config) return args;
  const theirs = chosen.developer_instructions ?? config.developer_instructions ?? '';
  if (isolation && !hasHooks) args.push(...setting('developer_instructions', `${theirs}\n\n${isolation.text}`.trim()));
  // Its commands run in a login shell, whose profile may drop `spinney` and the worktree's own tools from the PATH.
  const setsPath = [config, chosen].some((layer) => layer.shell_environment_policy?.set?.PATH);
  if (env.PATH && !setsPath) args.push(...setting('shell_environment_policy.set.PATH', env.PATH));
  return args;
}

function whyUnguarded(args: string[], { hashes }: Answers): string | undefined {
  if (args.some((arg) => REPLACES_GUARD.test(arg))) return 'a -c option of yours replaces its hooks';
  const isOff =
    /--disable[= ]hooks\b|features\.hooks ?= ?false/.test(args.join(' ')) ||
    (hashes && Object.keys(hashes).length === 0);
  return isOff ? 'its hooks are turned off' : undefined;
}

/** The first line of a transcript. */
interface Header {
  payload: { id: string; cwd: string; source: unknown; timestamp?: string };
}

interface TranscriptEntry {
  payload?: {
    call_id?: string;
    name?: string;
    input?: string;
    arguments?: string;
    output?: string | { text?: string }[];
  };
}

const REFUSED =
  /^(Script error:\n)?(approval (request failed|policy is)|patch rejected|.*blocked by PreToolUse hook|\w+ failed.*Rejected\()/;

function refusalOf(name: string, input: string): Refusal {
  const { tool, command, path } = readCodexCall(name, input);
  return refusal(tool, { command, file_path: path });
}

async function* refusals(transcript: string): AsyncGenerator<Refusal> {
  const calls = new Map<string | undefined, Refusal>();
  for await (const { payload } of entriesOf<TranscriptEntry>(transcript)) {
    const { call_id: id, name, input, arguments: json, output } = payload ?? {};
    if (id && name) calls.set(id, refusalOf(name, `${input ?? json}`));
    const texts = Array.isArray(output) ? output.map(({ text }) => text) : [output];
    const call = texts.some((text) => REFUSED.test(`${text}`)) && calls.get(id);
    if (call) yield call;
  }
}

/** It has no one switch for its tools, and none at all for its patch tool, which the read-only sandbox refuses. */
const TOOL_FEATURES = [
  ...['shell_tool', 'unified_exec', 'view_image', 'image_generation', 'multi_agent', 'goals', 'sleep_tool'],
  ...['apps', 'plugins', 'tool_suggest', 'browser_use', 'computer_use', 'hooks'],
];

const UNATTENDED = { approval_policy: 'never', web_search: 'disabled', 'agents.enabled': false, notify: [] };

async function question(context: QuestionContext): Promise<QuestionLaunch> {
  const { args } = context;
  const [{ config }, chosen] = await Promise.all([askAppServer(context, overridesIn(args)), chosenProfile(context)]);
  const servers = mapValues({ ...config?.mcp_servers, ...chosen.mcp_servers }, () => ({ enabled: false }));
  return {
    args: [
      ...['exec', '--ephemeral', '--sandbox=read-only', ...args.filter((arg) => arg === '--oss')],
      ...onlyOptions(args, ['--model', '-m'], ['--profile', '-p'], ['--local-provider']),
      ...overridesIn(args),
      ...TOOL_FEATURES.flatMap((feature) => setting(`features.${feature}`, false)),
      ...Object.entries({ mcp_servers: servers, ...UNATTENDED }).flatMap(([key, value]) => setting(key, value)),
    ],
  };
}

export const codex: Profile = {
  promptArgs: (prompt) => ['--', notAsShell(prompt)],
  // A lone dash would mean its standard input.
  headlessArgs: (prompt) => ['--', prompt === '-' ? '- ' : prompt],
  withModel: modelOption('--model', '-m'),
  // No option or setting starts it in plan mode, and "/plan" in a first prompt is only text. The key is Shift+Tab.
  planning: {
    key: '\x1b[Z',
    // A resume brings the mode back by itself once the conversation has loaded, and an early key then turns it off.
    isStarting: (title, screen) => /^[\u2800-\u28ff] /.test(title) || /^ *(Resuming|Forking) session…$/m.test(screen),
    indicator: /^(?:.*(?<on>Plan mode)|.*(?:\? for shortcuts|← for agents)).*(?!\s*\S)/m,
    approval: /^ *(Implement this plan\?)$(?![\s\S]*^›(?! \d+\. ))/m,
  },
  question,
  async prepare(context) {
    const { beginning, args, cwd, isHeadless } = context;
    const found = await askAppServer(context, [...HOOK_ARGS, ...overridesIn(args)]);
    const chosen = await chosenProfile(context);
    const withoutHooks = whyUnguarded(args, found);
    const sandbox = found.config && (await sandboxFor(context, found.config, chosen, !withoutHooks));
    // Without -C, it offers to go back to the folder where the conversation began.
    const conversation = 'from' in beginning ? [beginning.kind, beginning.from.id, '-C', cwd] : [];
    // Our settings keep it off its shared server anyway. Unless told so, it warns of that.
    const alone = beginning.kind === 'asTyped' || args.includes('--no-daemon') ? [] : ['--no-daemon'];
    const subcommand = beginning.kind === 'asTyped' && args.includes('exec') ? [] : ['exec'];
    return {
      args: [
        ...(isHeadless ? subcommand : [...conversation, ...alone]),
        ...HOOK_ARGS,
        ...(context.withMcp ? MCP_ARGS : []),
        ...configArgs(context, found, chosen),
        ...Object.entries(sandbox?.settings ?? {}).flatMap(([key, value]) => setting(key, value)),
        ...(sandbox?.args ?? args),
      ],
      withoutHooks,
      opensGitFolder: sandbox?.opensGitFolder,
    };
  },
  asText,
  refusals,
  hasHooks: true,
  // A resume or a fork ignores `developer_instructions`, which is why those serve only when hooks are off.
  isolationEvents: ['SessionStart'],
  ownsConversation: /^(resume|fork)$/,
  async *discover(since, place) {
    const sessions = join(codexHome(place), 'sessions');
    for await (const { transcript, header } of transcriptsSince<Header>(since, sessions, '*/*/*/rollout-*.jsonl')) {
      const { payload } = header;
      const isOlder = Date.parse(payload?.timestamp ?? '') < since;
      if (payload?.cwd === place.cwd && !isOlder && ['cli', 'exec'].includes(String(payload.source)))
        yield { id: payload.id, transcript };
    }
  },
  transcripts: codexTranscripts,
  metering: codexMetering,
  rules: [
    { state: 'needs-input', title: '^\\[ . \\] Action Required' },
    // A dialog takes the place of the input box. The same words above that box are a part of the conversation.
    { state: 'needs-input', screen: '^\\s*(Press )?enter (to )?(continue|confirm)(?![\\s\\S]*^›(?! \\d+\\. ))' },
    // Its title spins while its MCP servers start, too.
    { state: 'working', title: '^[\\u2800-\\u28ff] ', screen: '^\\W+(?!\\w+ MCP)\\w.*esc to interrupt' },
    { state: 'idle', title: '^[^\\u2800-\\u28ff]', screen: '^› ' },
  ],
  clearKey: '\x03',
  shellMode: /^!(?: |$)(?![\s\S]*^›)| Shell mode\b.*(?!\s*\S)/m,
};
