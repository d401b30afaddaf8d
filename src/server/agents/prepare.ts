import { join, relative } from 'node:path';
import { isolationText } from '../../agents/isolation.ts';
import type { Isolation, Place, Profile } from '../../agents/profile.ts';
import type { Project } from '../../base/project.ts';
import { newTicket } from '../../base/sandbox.ts';
import { writeInFolder } from '../../base/state-file.ts';
import type { Program } from '../../sessions/pty.ts';
import type { SessionRecord } from '../../sessions/records.ts';
import type { Session } from '../../sessions/session.ts';
import { adminDir } from '../../worktree/admin.ts';
import { isOpaque, type Worktree } from '../../worktree/records.ts';
import { linkAgentSettings } from '../../worktree/setup/agent-link.ts';
import { hideLinks } from '../../worktree/setup/excludes.ts';
import type { Request } from '../request.ts';
import { agentOf, chooseBeginning, recordBeginning } from './conversation.ts';

/** Of the shared git folder, what a commit writes. Its hooks and config stay out of a sandboxed agent's reach. */
const WRITTEN_BY_COMMITS = ['objects', 'refs/heads', 'logs'];

export function agentFolder(project: Project, sessionId: string): string {
  return join(project.stateDir, 'agents', sessionId);
}

async function isolate(project: Project, { record }: Session, worktree: Worktree): Promise<Isolation> {
  const text = isolationText({ ...worktree, mainCheckout: project.root, isFork: record.forkOf !== null });
  const file = join(agentFolder(project, record.id), 'instructions.md');
  await writeInFolder(file, text);
  const shared = WRITTEN_BY_COMMITS.map((folder) => join(project.commonDir, folder));
  return { text, file, gitFolders: isOpaque(worktree) ? [] : [adminDir(project, worktree), ...shared] };
}

/** What a restart cannot give back to an agent that begins afresh. */
function describeLoss({
  name,
  agent,
  prompt,
  hasConversed,
  firstStart,
  pendingArgs,
  forkOf,
}: SessionRecord): string | undefined {
  if (hasConversed) return `${name} starts a new conversation, since ${agent} has none to continue.`;
  if (!firstStart || !prompt || forkOf || pendingArgs.length > 0) return undefined;
  return `${name} ended too soon to tell whether it got its first prompt, which is not repeated: ${prompt.slice(0, 200)}`;
}

/** We never grant permissions, and without them a task would end having silently done nothing. */
function warnOfPermissions(request: Request, agent: string, { permissions }: Profile, command: string[]): void {
  if (!permissions || command.some((arg) => permissions.given.test(arg))) return;
  const remedy = `"agents": { "${agent}": { "args": ["${permissions.example}"] } }`;
  request.notify({
    level: 'warning',
    text: `Headless, ${agent} can do only what its own settings allow unasked. To let it edit, set ${remedy}`,
  });
}

/** Turns a session's command into this launch's: with its conversation, its isolation text and our hooks. */
export async function prepareAgent(
  request: Request,
  session: Session,
  place: Place,
  isHeadless = false,
): Promise<Program> {
  const { workspace, repository, notify } = request;
  const { project } = workspace;
  const { record } = session;
  const { profile, launcher, args } = agentOf(record);
  const worktree = workspace.worktreeOf(session);
  const isolation = worktree && (await isolate(project, session, worktree));
  const env = { ...place.env, ...newTicket(), ...(isolation && { SPINNEY_INSTRUCTIONS: isolation.file }) };

  const withMcp = record.profile?.mcp !== false;
  const { hooksFile } = profile;

  let withoutHooks: string | undefined;
  if (hooksFile && worktree) {
    const path = join(relative(worktree.path, place.cwd), hooksFile.path);
    withoutHooks = await linkAgentSettings(repository, worktree, path, (text) => hooksFile.withHooks(text, withMcp));
  }
  if (worktree?.links.length) Object.assign(env, await hideLinks(repository, worktree));

  const beginning = await chooseBeginning(record, place, workspace.hasFolderToItself(session));
  const { pendingArgs: promptArgs } = record;
  const folder = agentFolder(project, record.id);
  const hasHooksFile = !!hooksFile && !!worktree && !withoutHooks;
  const start = {
    ...place,
    env,
    launcher,
    args,
    promptArgs,
    isHeadless,
    withMcp,
    beginning,
    hasHooksFile,
    isolation,
    folder,
  };
  const prepared = (await profile.prepare?.(start)) ?? { args };
  const { ready, typedPrompt } = prepared;
  const loss = beginning.kind === 'new' && profile.hasHooks && describeLoss(record);
  if (loss) notify({ level: 'warning', text: loss });
  if (isHeadless) warnOfPermissions(request, record.agent, profile, [...launcher, ...args, ...promptArgs]);
  recordBeginning(record, beginning, prepared.takesId);
  workspace.agents.watch(session, {
    profile,
    isolation,
    withoutHooks: withoutHooks ?? prepared.withoutHooks,
    env,
    promptArgs,
    isHeadless,
    ready,
    typedPrompt,
  });
  return {
    command: [...launcher, ...prepared.args, ...(typedPrompt ? [] : promptArgs)],
    cwd: place.cwd,
    env: { ...env, ...prepared.env },
  };
}
