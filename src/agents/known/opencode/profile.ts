import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { type Environment, shadowing } from '../../../base/environment.ts';
import { exists } from '../../../base/files.ts';
import { OPENCODE_PLUGIN } from '../../../base/install.ts';
import { writeInFolder } from '../../../base/state-file.ts';
import type { Refusal } from '../../../protocol/methods/tasks.ts';
import { asText, BLANK, takeOption } from '../../arguments.ts';
import { MCP_SERVER } from '../../hooks.ts';
import { modelOption } from '../../modes.ts';
import { entriesOf, refusal, type ToolInput } from '../../own-files.ts';
import type { LaunchContext, PreparedLaunch, Profile } from '../../profile.ts';
import { isVersion1, openConversation, opencodeTranscripts } from './conversations.ts';
import { type PluginOptions, padded } from './translate.ts';

/** The subcommands that run an agent. */
const RUNS_AGENT = /^(run|mini)$/;
const OTHER_SUBCOMMAND =
  /^(upgrade|update|uninstall|acp|api|debug|auth|mcp|plugin|models|stats|session|service|reload|pair|serve)$/;

/** The bottom edge of its input box. */
const INPUT_BOX = '^ *╹▀+';
/** The line above that edge is blank until it has loaded its agents and models. It calls itself idle long before. */
const AGENT_IN_BOX = /^ *┃ +(?:(?<on>Plan)(?= |$)|\S).*\n *╹▀/m;

/** The part of its config that a launch adds to. */
interface Config {
  instructions?: string[];
  plugins?: unknown[];
  mcp?: { servers?: object };
}

/** opencode merges this variable into its config files, and joins their lists. The user may have set it too. */
function configFor({ env, isolation }: LaunchContext, more: (theirs: Config) => Config = () => ({})): Environment {
  const theirs: Config = { ...parse(env.OPENCODE_CONFIG_CONTENT ?? '') };
  const instructions = isolation ? [...(theirs.instructions ?? []), isolation.file] : theirs.instructions;
  return shadowing(env, { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...theirs, instructions, ...more(theirs) }) });
}

/** Copies the plugin, since opencode wants a folder, and would reload a file that an upgrade of Spinney changed. */
async function installPlugin({ folder, isHeadless }: LaunchContext): Promise<object> {
  const [plugin, refusals] = [join(folder, 'plugin'), join(folder, 'refusals.jsonl')];
  await writeInFolder(join(plugin, 'index.js'), await readFile(OPENCODE_PLUGIN, 'utf8'));
  await rm(refusals, { force: true });
  const options: PluginOptions = isHeadless ? { task: { refusals } } : {};
  return { package: plugin, options };
}

/** What follows the subcommand, to have it open the right conversation. */
async function conversationArgs(context: LaunchContext, args: string[]): Promise<string[]> {
  const { beginning, isHeadless } = context;
  if (beginning.kind === 'asTyped') return args;
  if (isHeadless) return [`--session=${await openConversation(context, beginning)}`, ...args];
  // Only `run` has these two options. Otherwise they belong to the conversation.
  const model = takeOption(args, '--model', '-m');
  const agent = takeOption(model.rest, '--agent');
  const id = await openConversation(context, beginning, { model: model.value, agent: agent.value });
  return [`--session=${id}`, ...agent.rest];
}

async function prepare(context: LaunchContext): Promise<PreparedLaunch> {
  const { beginning, isHeadless, withMcp } = context;
  const [first = '', ...others] = context.args;
  if (OTHER_SUBCOMMAND.test(first))
    return { args: context.args, withoutHooks: `its ${first} command does not load the guard` };
  const isTyped = beginning.kind === 'asTyped';
  const [subcommand, args] = RUNS_AGENT.test(first) ? [[first], others] : [isHeadless ? ['run'] : [], context.args];
  if (takeOption(args, '--server').value)
    return { args: [...subcommand, ...args], withoutHooks: 'your --server option runs its tools elsewhere' };
  if (await isVersion1(context))
    return { args: [...subcommand, ...args], env: configFor(context), withoutHooks: 'the guard needs opencode 2' };

  const plugin = await installPlugin(context);
  const spinney = { type: 'local', command: [MCP_SERVER.command, ...MCP_SERVER.args], codemode: false };
  // Otherwise its tools run in one server that all of a user's sessions share, and that outlives them.
  const alone = args.includes('--standalone') ? [] : ['--standalone'];
  return {
    args: [...subcommand, ...alone, ...(await conversationArgs(context, args))],
    env: configFor(context, ({ plugins = [], mcp }) => ({
      plugins: [...plugins, plugin],
      mcp: withMcp ? { ...mcp, servers: { ...mcp?.servers, spinney } } : mcp,
    })),
    takesId: !isTyped,
    // A first prompt's own hook shows that opencode has started, and a dialog may cover the box from then on.
    ready: first === 'mini' || context.promptArgs.length > 0 ? undefined : AGENT_IN_BOX,
  };
}

/** Its conversations are in a database, so the plugin lists these in a file. */
async function* refusals(file: string): AsyncGenerator<Refusal> {
  if (!(await exists(file))) return;
  for await (const { tool, input } of entriesOf<{ tool: string; input: ToolInput }>(file)) yield refusal(tool, input);
}

/** It quits at these words. */
function asPrompt(prompt: string): string {
  return /^(exit|quit|:q)$/.test(prompt.trim()) ? `${BLANK}${prompt}` : asText(prompt);
}

export const opencode: Profile = {
  promptArgs: (prompt) => [`--prompt=${asPrompt(prompt)}`],
  headlessArgs: (prompt) => [padded(prompt)],
  withModel: modelOption('--model', '-m'),
  // It falls back on another agent if the user's settings turn this one off.
  planning: {
    withArgs: (args) => ['--agent=plan', ...takeOption(args, '--agent').rest.filter((arg) => arg !== '--auto')],
    indicator: AGENT_IN_BOX,
  },
  prepare,
  asText: asPrompt,
  refusals,
  hasHooks: true,
  endsTurnsByHook: true,
  ownsConversation: /^(-c|--continue|-s|--session)(=|$)/,
  // Any id will do, since opencode begins a conversation that it does not have.
  find: async (id) => ({ id, transcript: '' }),
  transcripts: opencodeTranscripts,
  // For version 1, which does not report its state.
  rules: [
    { state: 'needs-input', screen: `^ *┃.* enter (confirm|submit|toggle)\\b(?![\\s\\S]*${INPUT_BOX})` },
    { state: 'working', screen: `${INPUT_BOX}.*\\n.*esc (again to )?interrupt` },
    { state: 'idle', screen: INPUT_BOX },
  ],
  clearKey: '\x03',
  shellMode: /^ *┃ +Shell(?: {2}.*)?\n *╹/m,
  numbersOnlyQuestions: true,
};
