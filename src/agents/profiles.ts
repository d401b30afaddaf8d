import { basename } from 'node:path';
import { AGENT_NAMES, type AgentName } from '../base/known-agents.ts';
import type { AgentSettings } from '../config/schema.ts';
import { aider } from './aider.ts';
import { claude } from './claude/profile.ts';
import { codex } from './codex/profile.ts';
import { customised } from './custom.ts';
import { gemini } from './gemini/profile.ts';
import { opencode } from './opencode.ts';
import type { Profile } from './profile.ts';

export const SHELL = 'shell';

const PROFILES: Record<AgentName, Profile> = { claude, codex, gemini, opencode, aider };
export const BUILT_IN = new Map<string, Profile>(AGENT_NAMES.map((name) => [name, PROFILES[name]]));

const SHELLS = /^(a|ba|da|k|mk|z|c|tc|fi)?sh$|^(nu|pwsh|xonsh|elvish)$/;

/** What a session remembers of its program, which a change to the settings does not alter. */
export interface AgentChoice {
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

export function resolveChoice({ agent, command, profile: settings }: AgentChoice): ResolvedAgent {
  const program = basename(command[0] ?? '');
  const base = BUILT_IN.get(settings?.base ?? agent) ?? BUILT_IN.get(program) ?? {};
  // A wrapper, as in `npx @openai/codex`, ends where the `args` of the settings begin.
  const argsAt = settings && !BUILT_IN.has(program) ? command.length - (settings.args?.length ?? 0) : 1;
  const args = command.slice(argsAt);
  return {
    profile: settings ? customised(base, settings) : base,
    launcher: command.slice(0, argsAt),
    args,
    runsAsTyped: settings ? args.some((arg) => base.ownsConversation?.test(arg)) : args.length > 0,
    isShell: agent === SHELL || (SHELLS.test(program) && command.slice(1).every((arg) => arg.startsWith('-'))),
  };
}
