// The model that an agent uses, and its plan mode: how each is asked for, and how a change to it shows.
import { basename } from 'node:path';
import { SpinneyError } from '../base/errors.ts';
import { takeOption } from './arguments.ts';
import type { Planning, PreparedLaunch, Profile } from './profile.ts';

export interface Mode {
  model?: string | null;
  plan?: boolean;
}

interface Agent {
  profile: Profile;
  launcher: string[];
  isShell: boolean;
}

/** For an option by all its names, the long one first. It replaces the user's own, since some agents refuse two. */
export function modelOption(...names: string[]): NonNullable<Profile['withModel']> {
  return (args, model) => [`${names[0]}=${model}`, ...takeOption(args, ...names).rest];
}

/** The user's arguments, changed to ask for this. */
export function withMode(args: string[], { withModel, planning }: Profile, { model, plan }: Mode): string[] {
  const modelled = model && withModel ? withModel(args, model) : args;
  return plan && planning?.withArgs ? planning.withArgs(modelled) : modelled;
}

/** To start without the plan mode that was asked for would let it write. `isTyped` is for a command after "--". */
export function requireMode(
  name: string,
  { profile, isShell }: Agent,
  { model, plan, isTyped, isHeadless }: Mode & { isTyped: boolean; isHeadless?: boolean },
): void {
  if (!model && !plan) return;
  const refuse = (why: string, hint: string): never => {
    throw new SpinneyError('unsupported-mode', why, hint);
  };
  const noun = plan && (!model || !profile.planning) ? 'plan mode' : 'model';
  if (isTyped) refuse(`Spinney cannot set the ${noun} of a command.`, "Use the program's own option, or --agent.");
  if (isShell) refuse(`A shell has no ${noun}.`, 'Choose an agent. To see which were found: spinney doctor');
  if (plan && isHeadless)
    refuse('A task runs unattended, so no one could approve its plan.', 'Use: spinney new --plan');
  const lacking = plan && !profile.planning ? 'planArgs' : model && !profile.withModel && 'modelArgs';
  if (lacking)
    refuse(
      `Spinney does not know how to set the ${noun} of "${name}".`,
      `Choose another agent, or give this one "${lacking}" in the "agents" setting.`,
    );
}

/** Where plan mode may fail to come on, the prompt is held back until the screen shows that it has. */
export function holdingPrompt(
  { profile: { planning, asText }, launcher }: Agent,
  prompt?: string,
): Pick<PreparedLaunch, 'ready' | 'typedPrompt'> {
  // A wrapper may add an option that overrules ours.
  const isCertain = launcher.length === 1 && basename(launcher[0] ?? '') === planning?.isCertainIn;
  if (!planning?.indicator || isCertain) return {};
  return { ready: planning.indicator, typedPrompt: prompt && (asText?.(prompt) ?? prompt) };
}

/** Undefined if the screen does not say. The conversation comes first there, and may quote an indicator. */
export function showsPlanning({ indicator }: Planning, screen: string): boolean | undefined {
  const last = indicator && [...screen.matchAll(new RegExp(indicator, 'gm'))].at(-1);
  return last ? last.groups?.on !== undefined : undefined;
}

/** Each stands for whichever model suits the moment, so another name is no sign of a switch. */
const ROUTERS = /^(opusplan|auto|default|best)\b/i;

/** The model to ask for next time. An agent reports its full name for an alias, as "claude-opus-5" for "opus[1m]". */
export function modelAfter(asked: string, reported: string, isPlanning = false): string {
  // Claude Code plans with Sonnet in place of Haiku.
  if (isPlanning && /haiku/i.test(asked) && /sonnet/.test(reported)) return asked;
  const isSame = reported.toLowerCase().includes(asked.toLowerCase().replace(/\[.*/, ''));
  return isSame || ROUTERS.test(asked) || !/^\w[!-~]{0,499}$/.test(reported) ? asked : reported;
}
