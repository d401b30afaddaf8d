import { basename } from 'node:path';
import { compact, partition, uniq } from 'es-toolkit';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { expandPath } from '../base/user-folders.ts';
import type { Settings } from '../config/settings.ts';
import { isInstalled } from '../os/search-path.ts';
import { findInShell, findProgram } from './find-program.ts';
import { type Mode, requireMode } from './modes.ts';
import type { Profile } from './profile.ts';
import { type AgentChoice, BUILT_IN, resolveChoice, SHELL } from './profiles.ts';

export interface Launch extends AgentChoice {
  /** Added to the command the first time only. */
  promptArgs: string[];
}

interface LaunchRequest extends Mode {
  agent?: string;
  command?: string[];
  prompt?: string;
  isHeadless?: boolean;
}

/** A pty reports a missing program only as output and an exit code, so look before starting one. */
export async function requireProgram([program = '']: string[], env: Environment, cwd: string): Promise<void> {
  if (await isInstalled(program, env, cwd)) return;
  const isPath = program.includes('/');
  const fault = isPath ? `is not an executable file in ${cwd}` : 'is not on your PATH';
  const hint = isPath
    ? 'Check the path and its execute permission. To have an ignored file in each worktree, list it in .worktreeinclude.'
    : 'Install it, or start something else: spinney new --agent shell';
  throw new SpinneyError('missing-program', `"${program}" ${fault}.`, hint);
}

/** The built-in agents, changed and added to by the `agents` setting. */
function choices({ agents }: Settings, env: Environment): AgentChoice[] {
  return uniq([...BUILT_IN.keys(), SHELL, ...Object.keys(agents)]).map((agent) => {
    const profile = (Object.hasOwn(agents, agent) && agents[agent]) || {};
    const { command = [agent === SHELL ? env.SHELL || '/bin/sh' : (profile.base ?? agent)], args = [] } = profile;
    return { agent, command: [...command, ...args], profile };
  });
}

function isByChoiceOnly({ isUntested, sharesItsName }: Profile = {}): boolean {
  return !!(isUntested || sharesItsName);
}

/** The default one first. Those that come after the shell are the default only by the user's choice. */
function byPreference(found: AgentChoice[], { agent: preferred }: Settings): string[] {
  const names = found.map(({ agent }) => agent).filter((agent) => agent !== preferred);
  const [last, first] = partition(names, (agent) => isByChoiceOnly(BUILT_IN.get(agent)));
  return compact([preferred, ...first, ...last]);
}

/** A later word may be a script or a prompt, so it is expanded only if it is plainly a path, and not one of a session's. */
const PATH_ARGUMENT = /^(~|\$\{?(?!SPINNEY_)\w+\}?)\/\S*$/;

function expanded(command: string[], env: Environment): string[] {
  const isPath = (word: string, at: number): boolean =>
    at === 0 || (PATH_ARGUMENT.test(word) && command[at - 1] !== '-c');
  return command.map((word, at) => (isPath(word, at) && expandPath(word, env)) || word);
}

interface Located extends AgentChoice {
  /** With `in-shell`, only the user's interactive shell can run it. */
  state: 'found' | 'missing' | 'in-shell';
}

const isFound = ({ state }: Located): boolean => state === 'found';

/** Each agent, with the command that starts it on this machine. `wanted` is the one that is about to start, if known. */
async function locate(settings: Settings, env: Environment, cwd: string, wanted?: string): Promise<Located[]> {
  const all: Located[] = [];
  for (const choice of choices(settings, env)) {
    const [name = '', ...args] = expanded(choice.command, env);
    const program = await findProgram(name, env, cwd);
    all.push({ ...choice, command: [program ?? name, ...args], state: program ? 'found' : 'missing' });
  }
  // A shell is slow to start, so it is asked only when nothing else has turned up.
  const sought = all.filter(({ agent }) => (wanted ? agent === wanted : agent !== SHELL));
  if (sought.length === 0 || sought.some(isFound)) return all;
  const names = sought.map(({ command: [name = ''] }) => name).filter((name) => /^\w[\w.-]*$/.test(name));
  const inShell = await findInShell(names, env, cwd);
  return all.map((each) => {
    const [name = '', ...args] = each.command;
    const command = inShell.get(name);
    if (command === undefined) return each;
    return command ? { ...each, command: [...command, ...args], state: 'found' } : { ...each, state: 'in-shell' };
  });
}

/** The agents that could start now, the default one first. */
export async function availableAgents(settings: Settings, env: Environment, cwd: string): Promise<string[]> {
  return byPreference((await locate(settings, env, cwd)).filter(isFound), settings);
}

/** Whether the program of this agent's name may be another one, since the settings have not asked for it. */
export function mayBeAnotherProgram(agent: string, settings: Settings): boolean {
  return !!BUILT_IN.get(agent)?.sharesItsName && settings.agent !== agent && !Object.hasOwn(settings.agents, agent);
}

/** The programs to look for on another machine. */
export function programsOf(settings: Settings): string[] {
  return choices(settings, {}).map(({ command }) => command[0] ?? '');
}

/** For another machine, given its shell and which of those programs it has. */
export function planLaunchOnHost(
  request: LaunchRequest,
  settings: Settings,
  { shell, programs }: { shell: string; programs: string[] },
): Launch {
  const known = choices(settings, { SHELL: shell });
  const found = known.filter(({ command: [program = ''] }) => program === shell || programs.includes(program));
  return launchOf(request, known, request.agent ?? byPreference(found, settings)[0]);
}

export async function planLaunch(
  request: LaunchRequest,
  settings: Settings,
  env: Environment,
  cwd: string,
): Promise<Launch> {
  if (request.command) return launchOf(request, []);
  const wanted = request.agent ?? settings.agent;
  const located = await locate(settings, env, cwd, wanted);
  const agent = wanted ?? byPreference(located.filter(isFound), settings)[0] ?? SHELL;
  const isFallback = !wanted && agent === SHELL && !!request.prompt;
  const unusable = located.find((each) => each.state === 'in-shell' && (isFallback || each.agent === agent));
  if (!unusable) return launchOf(request, located, agent);
  const base = resolveChoice(unusable).profile.sharesItsName ? `"base": "${unusable.profile?.base ?? agent}", ` : '';
  throw new SpinneyError(
    'missing-program',
    `"${unusable.command[0]}" is a function or an alias that only your shell can run.`,
    `Name the program that it starts in your settings: "agents": { "${unusable.agent}": { ${base}"command": ["~/path/to/it"] } }`,
  );
}

/** A prompt is meant for an agent, so the user has to hear if it goes to a shell. */
export function whyPromptWaits({ agent, profile }: AgentChoice, prompt?: string): string | undefined {
  if (!prompt || agent !== SHELL || !profile || profile.promptArgs) return undefined;
  return 'Started a shell, so no agent got the prompt. It is in $SPINNEY_PROMPT. To see which agents were found: spinney doctor';
}

function launchOf(request: LaunchRequest, known: AgentChoice[], agent: string = SHELL): Launch {
  const { command, prompt, model, plan, isHeadless } = request;
  const typed = command && { agent: basename(command[0] ?? ''), command, profile: null };
  const choice = typed ?? known.find((each) => each.agent === agent);
  if (!choice) {
    const hint = `Choose from ${known.map((each) => each.agent).join(', ')}, or run any program: spinney new -- PROGRAM`;
    throw new SpinneyError('unknown-agent', `There is no agent called "${agent}".`, hint);
  }
  const resolved = resolveChoice(choice);
  requireMode(agent, resolved, { model, plan, isHeadless, isTyped: !!typed });
  if (typed) return { ...typed, promptArgs: [] };
  const { promptArgs, headlessArgs } = resolved.profile;
  if (isHeadless && !headlessArgs) {
    const hint =
      'Choose claude, codex, gemini, opencode or copilot, give it "headlessArgs" in the settings, or run a command.';
    throw new SpinneyError('no-agent', `"${agent}" cannot run a prompt to its end by itself.`, hint);
  }
  const args = (prompt && (isHeadless ? headlessArgs : promptArgs)?.(prompt)) || [];
  return { agent, command: choice.command, profile: choice.profile, model, plan, promptArgs: args };
}
