import type { Environment } from '../../base/environment.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Notes } from '../panes/notes.ts';
import type { Log } from '../process/log.ts';
import type { Session } from '../sessions/session.ts';
import { agentOf } from './conversation.ts';
import { hookAnswers } from './hook-listener.ts';
import { type Placeholders, refreshPlaceholderRules, rejectRedirects, unlockConfigAfter } from './sandbox.ts';
import type { Launched } from './watch-notes.ts';

/** All that following one run of a program takes, as plain data. */
export interface AgentRun extends Omit<Launched, 'profile' | 'ready' | 'atEachHook'> {
  env: Environment;
  ready?: { source: string; flags: string };
  /** Set if its sandbox may put placeholders in its folder. */
  placeholders?: Placeholders;
  opensGitFolder?: boolean;
}

function notesOf(session: Session): Notes<{ run: AgentRun }> {
  return session.notes.part('agent');
}

/** Call it just before the program starts. Returns what its hooks are told while no project server answers. */
export function followRun(
  repository: Repository,
  log: Log,
  session: Session,
  { ready, ...facts }: Omit<AgentRun, 'ready' | 'plans'> & Pick<Launched, 'ready'>,
): Record<string, string> {
  const run = { ...facts, plans: session.record.plan, ready: ready && { source: ready.source, flags: ready.flags } };
  session.notes.part('watch').forget();
  void notesOf(session).set('run', run);
  return hookAnswers(watch(repository, log, session, run));
}

/** For a program that an earlier server started. */
export function followReclaimedRun(repository: Repository, log: Log, session: Session): void {
  const run = notesOf(session).get('run');
  if (run) watch(repository, log, session, run);
}

/** Whether any of these sessions has an agent whose sandbox lets it make files in the shared git folder. */
export function mayBeRedirected(sessions: Notes<unknown>): boolean {
  return sessions.parts.some((id) => sessions.part(id).part<{ run: AgentRun }>('agent').get('run')?.opensGitFolder);
}

function watch({ project }: Repository, log: Log, session: Session, run: AgentRun): Launched {
  const { profile, args } = agentOf(session.record);
  const { placeholders, cwd = '', env, isolation } = run;
  const isSandboxed = async (): Promise<boolean> => !!(await profile.isSandboxed?.({ args, cwd, env, isolation }));
  const atEachHook = placeholders && (async () => refreshPlaceholderRules(placeholders, await isSandboxed()));
  if (placeholders) unlockConfigAfter(project, session, log);
  if (run.opensGitFolder) rejectRedirects(project, session, log);
  const launched = { ...run, profile, ready: run.ready && new RegExp(run.ready.source, run.ready.flags), atEachHook };
  session.startWatching(launched);
  return launched;
}
