import { basename, resolve } from 'node:path';
import which from 'which';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import type { Settings } from '../config/settings.ts';
import { profilesFor } from './profiles.ts';

export interface Launch {
  agent: string;
  /** What a restart or a fork runs. */
  command: string[];
  /** Added to the command the first time only. */
  promptArgs: string[];
}

export interface LaunchRequest {
  agent?: string;
  command?: string[];
  prompt?: string;
}

export async function isInstalled(program: string, env: Environment, cwd: string): Promise<boolean> {
  const name = program.includes('/') ? resolve(cwd, program) : program;
  // An empty path would make `which` search the server's own.
  return (await which(name, { path: env.PATH || '/usr/bin:/bin', nothrow: true })) !== null;
}

/** A pty reports a missing program only as output and an exit code, so look before starting one. */
export async function requireProgram([program = '']: string[], env: Environment, cwd: string): Promise<void> {
  if (await isInstalled(program, env, cwd)) return;
  throw program.includes('/')
    ? new SpinneyError(
        'missing-program',
        `"${program}" is not an executable file in ${cwd}.`,
        'Check the path and its execute permission. To have an ignored file in each worktree, list it in .worktreeinclude.',
      )
    : new SpinneyError(
        'missing-program',
        `"${program}" is not on your PATH.`,
        'Install it, or start something else: spinney new --agent shell',
      );
}

/** The agents that could start now, the default one first. */
export async function availableAgents(settings: Settings, env: Environment, cwd: string): Promise<string[]> {
  const names = settings.agent ? [settings.agent] : [];
  for (const [name, { command }] of profilesFor(settings.agents, env)) {
    if (name !== settings.agent && (await isInstalled(command[0] ?? '', env, cwd))) names.push(name);
  }
  return names;
}

export async function planLaunch(
  request: LaunchRequest,
  settings: Settings,
  env: Environment,
  cwd: string,
): Promise<Launch> {
  if (request.command) return { agent: basename(request.command[0] ?? ''), command: request.command, promptArgs: [] };
  const profiles = profilesFor(settings.agents, env);
  const agent = request.agent ?? (await availableAgents(settings, env, cwd))[0] ?? 'shell';
  const profile = profiles.get(agent);
  if (!profile) {
    throw new SpinneyError(
      'unknown-agent',
      `There is no agent called "${agent}".`,
      `Choose from ${[...profiles.keys()].join(', ')}, or run any program: spinney new -- PROGRAM`,
    );
  }
  return { agent, command: profile.command, promptArgs: request.prompt ? profile.promptArgs(request.prompt) : [] };
}
