import { type Launch, planLaunch, requireProgram } from '../../agents/launch.ts';
import { resolveChoice } from '../../agents/profiles.ts';
import { SpinneyError } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import type { Settings } from '../../config/settings.ts';
import { requireTrust } from '../../config/trust.ts';
import type { Caller } from '../rpc/caller.ts';

/** An agent that the project defines needs the user's approval. */
export async function requireTrustedAgent(
  project: Project,
  settings: Settings,
  { agent, profile }: Launch,
): Promise<void> {
  const isProjects = profile !== null && Object.hasOwn(settings.needsTrust.agents ?? {}, agent);
  if (isProjects) await requireTrust(project, settings, 'agents');
}

/** Sessions run outside the sandbox of whoever starts them. An agent has a sandbox of its own, and a command has none. */
function requireNoEscape({ isSandboxed }: Caller, launch: Launch): void {
  if (!isSandboxed || (launch.profile !== null && !resolveChoice(launch).isShell)) return;
  throw new SpinneyError(
    'not-for-agents',
    'From inside a sandbox only an agent can be started: a command or a shell would run outside the sandbox.',
    'Start an agent with --prompt, run the command yourself, or ask to run this one outside the sandbox.',
  );
}

/** What a new session is to run on this machine. */
export async function chooseProgram(
  caller: Caller,
  settings: Settings,
  wanted: Parameters<typeof planLaunch>[0],
): Promise<Launch> {
  const { project } = caller.repository;
  const launch = await planLaunch(wanted, settings, caller.env, project.root);
  requireNoEscape(caller, launch);
  await requireTrustedAgent(project, settings, launch);
  // A path can be checked only in the worktree. A name can be now, before anything is made.
  if (!launch.command[0]?.includes('/')) await requireProgram(launch.command, caller.env, project.root);
  return launch;
}
