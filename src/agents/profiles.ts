import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { AGENT_NAMES, type AgentName, isShellProgram } from '../base/known-agents.ts';
import type { AgentSettings } from '../config/schema.ts';
import { aider } from './known/aider/profile.ts';
import { claude } from './known/claude/profile.ts';
import { codex } from './known/codex/profile.ts';
import { copilot } from './known/copilot/profile.ts';
import { gemini } from './known/gemini/profile.ts';
import { opencode } from './known/opencode/profile.ts';
import { type Mode, withMode } from './modes.ts';
import type { ConversationStart, Profile } from './profile.ts';

export const SHELL = 'shell';

const PROFILES: Record<AgentName, Profile> = { claude, codex, gemini, opencode, copilot, aider };
export const BUILT_IN = new Map<string, Profile>(AGENT_NAMES.map((name) => [name, PROFILES[name]]));

/** What a session remembers of its program, which a change to the settings does not alter. */
export interface AgentChoice extends Mode {
  agent: string;
  command: string[];
  /** The agent's entry in the settings, empty if it has none. Null for a command that the user typed. */
  profile: AgentSettings | null;
}

export interface ResolvedAgent {
  profile: Profile;
  launcher: string[];
  args: string[];
  /** Its arguments may hold a prompt or choose a conversation, so it is run the same way every time. */
  runsAsTyped: boolean;
  /** It would run a prompt as commands. */
  isShell: boolean;
}

/** An entry with any other key describes an agent from scratch. */
const ADJUSTMENTS = ['args', 'mcp'];

/** The built-in agent that a choice is, or is a variant of. */
function builtInFor({ agent, profile: settings }: AgentChoice, program: string): Profile {
  const found = BUILT_IN.get(settings?.base ?? agent) ?? BUILT_IN.get(program);
  if (!found?.sharesItsName || settings?.base) return found ?? {};
  const isChosen = settings && BUILT_IN.has(agent) && Object.keys(settings).every((key) => ADJUSTMENTS.includes(key));
  return isChosen ? found : {};
}

export function resolveChoice(choice: AgentChoice): ResolvedAgent {
  const { agent, command, profile: settings } = choice;
  const program = basename(command[0] ?? '');
  const base = builtInFor(choice, program);
  // A wrapper, as in `npx @openai/codex`, ends where the `args` of the settings begin.
  const argsAt = settings && !BUILT_IN.has(program) ? command.length - (settings.args?.length ?? 0) : 1;
  const args = command.slice(argsAt);
  const profile = settings ? customised(base, settings) : base;
  return {
    profile,
    launcher: command.slice(0, argsAt),
    args: withMode(args, profile, choice),
    runsAsTyped: settings ? args.some((arg) => base.ownsConversation?.test(arg)) : args.length > 0,
    isShell: agent === SHELL || (isShellProgram(program) && command.slice(1).every((arg) => arg.startsWith('-'))),
  };
}

/** In one pass, so that a value which holds a placeholder stays as it is. */
function fill(templates: string[], values: Record<string, string>): string[] {
  return templates.map((arg) =>
    arg.replace(/\{(\w+)\}/g, (whole, name) => (Object.hasOwn(values, name) ? (values[name] ?? '') : whole)),
  );
}

function conversationArgs(settings: AgentSettings, start: ConversationStart): string[] {
  const { startArgs = [], resumeArgs = [], forkArgs } = settings;
  if (start.kind === 'asTyped') return [];
  if (start.kind === 'resume') return fill(resumeArgs, { id: start.from.id });
  const { id } = start;
  return start.kind === 'fork' && forkArgs ? fill(forkArgs, { id, from: start.from.id }) : fill(startArgs, { id });
}

/** A built-in profile, or none, with what the settings add to it. */
function customised(base: Profile, settings: AgentSettings): Profile {
  const { promptArgs, isolationArgs = [], resumeArgs, forkArgs, messageArgs, rules = [] } = settings;
  const { modelArgs, planArgs } = settings;
  const headlessArgs = settings.headlessArgs ?? (base.headlessArgs ? undefined : promptArgs);
  return {
    ...base,
    promptArgs: promptArgs ? (prompt) => fill(promptArgs, { prompt }) : base.promptArgs,
    headlessArgs: headlessArgs ? (prompt) => fill(headlessArgs, { prompt }) : base.headlessArgs,
    withModel: modelArgs ? (args, model) => [...args, ...fill(modelArgs, { model })] : base.withModel,
    planning: planArgs?.length ? { withArgs: (args) => [...args, ...planArgs] } : base.planning,
    question: messageArgs ? async () => ({ args: messageArgs }) : base.question,
    async prepare(context) {
      const { isolation, beginning } = context;
      const told = isolation ? fill(isolationArgs, { text: isolation.text, file: isolation.file }) : [];
      const args = [...context.args, ...conversationArgs(settings, beginning), ...told];
      return (await base.prepare?.({ ...context, args })) ?? { args, takesId: !!(resumeArgs ?? forkArgs) };
    },
    // We cannot see whether it has a conversation, so it is taken to.
    find: base.find ?? ((resumeArgs ?? forkArgs) && (async (id) => ({ id, transcript: '' }))),
    rules: [...rules, ...(base.rules ?? [])],
  };
}

interface HostStart {
  /** Up to the prompt. */
  command: string[];
  /** The id by which it can be resumed. */
  conversation?: string;
}

/**
 * How to start an agent where Spinney is not installed, and so with no hooks and no MCP server.
 * `earlier` is the conversation of its last run, and whether it was seen at work in it.
 */
export function startOnHost(choice: AgentChoice, earlier?: { id: string; hasConversed: boolean }): HostStart {
  const { profile, launcher, args, runsAsTyped } = resolveChoice(choice);
  const command = [...launcher, ...args];
  const { startArgs = [], resumeArgs } = { ...profile.onHost, ...choice.profile };
  if (runsAsTyped) return { command };
  // A built-in agent has no conversation to continue until its first prompt. Of others we cannot tell.
  const resumes = earlier && resumeArgs && (earlier.hasConversed || !profile.hasHooks);
  const id = resumes ? earlier.id : randomUUID();
  return { command: [...command, ...fill(resumes ? resumeArgs : startArgs, { id })], conversation: resumeArgs && id };
}
