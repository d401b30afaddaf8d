import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { isolationText } from '../../agents/isolation-text.ts';
import { holdingPrompt } from '../../agents/modes.ts';
import type { AgentPlace, Isolation } from '../../agents/profile.ts';
import type { AgentChoice } from '../../agents/profiles.ts';
import type { Project } from '../../base/project.ts';
import { newTicket } from '../../base/sandbox.ts';
import { writeInFolder } from '../../base/state-file.ts';
import { deleteActivity } from '../../guard/activity.ts';
import { writeGitConfig } from '../../worktree/environment/git-config.ts';
import type { Repository } from '../../worktree/repository.ts';
import { linkAgentSettings } from '../../worktree/setup/links.ts';
import { isNonGit, type Worktree } from '../../worktree/store/records.ts';
import type { OwnProgram } from '../panes/pane.ts';
import type { Log } from '../process/log.ts';
import type { Caller } from '../rpc/caller.ts';
import type { SessionRecord } from '../sessions/records.ts';
import type { Session } from '../sessions/session.ts';
import type { Sessions } from '../sessions/sessions.ts';
import { agentOf, chooseBeginning, recordBeginning } from './conversation.ts';
import { followRun } from './follow.ts';
import { gitAccessOf, hidePlaceholders } from './sandbox.ts';

export function agentFolder(project: Project, sessionId: string): string {
  return join(project.stateDir, 'agents', sessionId);
}

/** What a session's agent has left with us. */
export async function deleteAgentFiles(project: Project, sessionId: string): Promise<void> {
  const folder = agentFolder(project, sessionId);
  await Promise.all([rm(folder, { recursive: true, force: true }), deleteActivity(project.stateDir, sessionId)]);
}

async function isolate(repository: Repository, { record }: Session, worktree: Worktree): Promise<Isolation> {
  const { project } = repository;
  const mainCheckout = project.root;
  const text = isolationText({ ...worktree, mainCheckout, isFork: record.isFork ?? record.forkOf !== null });
  const file = join(agentFolder(project, record.id), 'instructions.md');
  await writeInFolder(file, text);
  const gitAccess = isNonGit(worktree) ? undefined : () => gitAccessOf(repository, worktree);
  return { worktree: worktree.path, mainCheckout, text, file, gitAccess };
}

/** What a restart cannot give back to an agent that begins afresh. */
function describeLoss(record: SessionRecord): string | undefined {
  const { name, agent, prompt, hasConversed, firstStart, pendingArgs, forkOf, chosenAt } = record;
  if (hasConversed) return `${name} starts a new conversation, since ${agent} has none to continue.`;
  if (!firstStart || !prompt || forkOf || chosenAt || pendingArgs.length > 0) return undefined;
  return `${name} ended too soon to tell whether it got its first prompt, which is not repeated: ${prompt.slice(0, 200)}`;
}

/** Turns a session's command into this launch's: with its conversation, its isolation text and our hooks. */
export async function prepareAgent(
  sessions: Sessions,
  log: Log,
  { repository, notify }: Caller,
  session: Session,
  place: AgentPlace,
): Promise<OwnProgram> {
  const { project } = repository;
  const { record, worktree, isTask: isHeadless } = session;
  const agent = agentOf(record);
  const { profile, launcher, args } = agent;
  const isolation = worktree && (await isolate(repository, session, worktree));
  const env = { ...place.env, ...newTicket(), ...(isolation && { SPINNEY_INSTRUCTIONS: isolation.file }) };

  const withMcp = record.profile?.mcp !== false;
  const { hooksFile } = profile;

  let withoutHooks: string | undefined;
  if (hooksFile && worktree) {
    const path = join(relative(worktree.path, place.cwd), hooksFile.path);
    withoutHooks = await linkAgentSettings(repository, worktree, path, (text) => hooksFile.withHooks(text, withMcp));
    if (!withoutHooks) await writeGitConfig(repository, worktree);
  }

  const beginning = await chooseBeginning(record, place, sessions.hasFolderToItself(session));
  // What the profile and the watch both have to know.
  const run = { cwd: place.cwd, env, promptArgs: record.pendingArgs, isHeadless, isolation };
  const start = {
    ...run,
    launcher,
    args,
    usersArgs: [...launcher, ...args, ...((isHeadless && (record as AgentChoice).profile?.headlessArgs) || [])],
    isOwnTask: isHeadless && worktree?.name === record.name,
    withMcp,
    beginning,
    hasHooksFile: !!hooksFile && !!worktree && !withoutHooks,
    folder: agentFolder(project, record.id),
  };
  const prepared = (await profile.prepare?.(start)) ?? { args };
  const { opensGitFolder } = prepared;
  const hiding =
    profile.isSandboxed && worktree && !isNonGit(worktree)
      ? await hidePlaceholders(repository, worktree, start, await profile.isSandboxed(start))
      : undefined;
  const loss = beginning.kind === 'new' && profile.hasHooks && describeLoss(record);
  if (loss) notify({ level: 'warning', text: loss });
  if (prepared.toEdit) {
    // Outside a guarded worktree we grant nothing, and a task would end having done nothing.
    const remedy = `"agents": { "${record.agent}": { "args": ["${prepared.toEdit}"] } }`;
    const text = `Outside a guarded worktree of its own, ${record.agent} may not edit files unasked. To let it, set ${remedy}`;
    notify({ level: 'warning', text });
  }
  recordBeginning(record, beginning, prepared);
  withoutHooks ??= prepared.withoutHooks;
  const prompt = (run.promptArgs.length > 0 && (record.pendingPrompt ?? record.prompt)) || undefined;
  const held = record.plan ? holdingPrompt(agent, prompt) : {};
  const { ready = held.ready, typedPrompt = held.typedPrompt } = prepared;
  const followed = { ...run, prompt, withoutHooks, typedPrompt, opensGitFolder, placeholders: hiding?.placeholders };
  return {
    standbyAnswers: followRun(repository, log, session, { ...followed, ready }),
    command: [...launcher, ...prepared.args, ...(typedPrompt ? [] : run.promptArgs)],
    cwd: place.cwd,
    env: { ...env, ...hiding?.env, ...prepared.env },
  };
}
