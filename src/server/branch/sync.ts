// Bringing the target into a worktree, and asking its agent to resolve the conflicts.

import { errorFrom, reportOf, SpinneyError } from '../../base/errors.ts';
import { abridged, printable } from '../../base/text.ts';
import { countCommits } from '../../git/commits.ts';
import { partsOf, type Target } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { COMMITTED_FIRST, describeSync } from '../../protocol/describe/results.ts';
import type { SyncResult } from '../../protocol/methods/landing.ts';
import { COMMIT_HOOKS, MERGE_HOOKS } from '../../worktree/git-hooks/git-hooks.ts';
import { applyPendingCommits } from '../../worktree/merge/advance-head.ts';
import { chooseTarget, readTarget } from '../../worktree/merge/preconditions.ts';
import {
  findIncoming,
  type Incoming,
  isMerging,
  mergeTargetIn,
  requireNothingOnlyStaged,
  unresolvedFiles,
} from '../../worktree/merge/sync.ts';
import { namingResolved } from '../../worktree/resolve/resolve.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { agentOf } from '../agents/conversation.ts';
import { givePrompt } from '../agents/prompt.ts';
import { type Code, codeOf, requireTrustedCode, trustedHooks } from '../project/trusted-code.ts';
import { type Caller, withLock } from '../rpc/caller.ts';
import type { Handler, Uses } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { type CommitServices, commitWork } from './commit-work.ts';
import { messageWriter } from './messages.ts';
import { fetchPushed, requireNotRewritten } from './pushed-by-others.ts';

const MAX_FILES = 50;

export const sync: Handler<'sync'> = async (services, request, params) => {
  const session = services.sessions.require(params.session);
  await services.following.learnOfMerges(request, [session]);
  const { worktree } = session;
  const pushed = worktree && (await fetchPushed(services.fetches, request, worktree, params.from));
  const result = await withLock(request, async (held) => {
    await services.sessions.claim(held.repository, session.record.id);
    // It changes only that worktree.
    return held.repository.locks.unlocked(() => bringInAll(services, held, session, { ...params, pushed }));
  });
  if (result.conflicts.length === 0) services.inbox.forgetFailedMerge(session);
  if (!params.ask || result.conflicts.length === 0) return result;
  try {
    await givePrompt(services, request, { session: session.record.id, text: resolvePrompt(result) });
  } catch (error) {
    // The worktree has changed by now, and the user must hear that too.
    const { message: cause, hint } = reportOf(error);
    throw new SpinneyError('conflict', `${describeSync(result)} No agent was asked: ${cause}`, hint, result.conflicts);
  }
  return { ...result, asked: true };
};

type SyncServices = CommitServices & Uses<'log'>;

/** First what others have pushed to its own branch, then the target. */
async function bringInAll(
  services: SyncServices,
  caller: Caller,
  session: Session,
  { from, message, pushed }: Params<'sync'> & { pushed?: Target },
): Promise<SyncResult> {
  const { repository } = caller;
  const { name } = session.record;
  const worktree = await session.requireGitWorktree(repository.project, 'sync');
  const git = repository.git.at(worktree.path);
  const isOnlyPushed = pushed !== undefined && from !== undefined;
  const named = isOnlyPushed ? pushed.name : chooseTarget(worktree, from, `spinney sync ${name} --from`);
  const target = isOnlyPushed ? pushed : await readTarget(git, worktree, named, 'Name another with --from BRANCH.');

  // A second sync finds the first one's conflicts, so that the agent can still be asked.
  const left = (await isMerging(repository, worktree)) ? await unresolvedFiles(git) : [];
  if (left.length > 0) {
    const isOfPushed = pushed && (await git.commitOf('MERGE_HEAD')) === worktree.shared;
    return { ...untouched(name, isOfPushed ? pushed.name : named), conflicts: left };
  }
  await applyPendingCommits(repository, worktree);
  const job = { services, caller, session, worktree, message };
  if (!pushed) return bringInTarget(job, target, named);
  const first = await bringInPushed(job, pushed);
  if (isOnlyPushed || first.conflicts.length > 0) return first;
  const second = await bringInTarget(job, target, named);
  return {
    ...second,
    committed: first.committed || second.committed,
    ...namingResolved([...(first.resolved ?? []), ...(second.resolved ?? [])]),
    ...(first.commits > 0 && { pulled: { from: pushed.name, commits: first.commits } }),
  };
}

interface Job {
  services: SyncServices;
  caller: Caller;
  session: Session;
  worktree: Worktree;
  /** For its uncommitted work. */
  message?: string;
}

function untouched(name: string, target: string): SyncResult {
  return { name, target, commits: 0, committed: false, conflicts: [], asked: false };
}

async function bringInPushed(job: Job, pushed: Target): Promise<SyncResult> {
  const { caller, session, worktree } = job;
  const { repository } = caller;
  const git = repository.git.at(worktree.path);
  const { name, commit } = pushed;
  await requireNotRewritten(git, worktree, pushed);
  const count = await countCommits(git, commit, '^HEAD');
  const code = { commit, source: name, isFromFork: !!worktree.fromFork };
  // An agent that is running may read new settings and hooks at any moment.
  const runsAgent = count > 0 && session.record.profile !== null && !agentOf(session.record).isShell;
  const use = { ...code, baseOf: { ...worktree, shared: commit }, setsUp: false, runsAgent };
  if (runsAgent) await requireTrustedCode(repository, await caller.settings(), [use]);
  const incoming = async (): Promise<Incoming> => ({
    tips: [commit],
    files: commit,
    count,
    hasWithdrawn: false,
    strays: [],
  });
  const result =
    count > 0 ? await mergeIn(job, pushed, { code: [code], incoming }) : untouched(session.record.name, name);
  await updateWorktree(repository, worktree, { shared: commit });
  return { ...result, commits: count };
}

async function bringInTarget(job: Job, target: Target, named: string): Promise<SyncResult> {
  const { caller, session, worktree } = job;
  const { repository } = caller;
  if (target.trouble) caller.notify({ level: 'warning', text: `${target.trouble}, so only ${named} is merged in.` });
  const incoming = (): Promise<Incoming> => findIncoming(repository, worktree, target);
  const { count: commits, hasWithdrawn } = await incoming();
  if (commits === 0 && !hasWithdrawn) return untouched(session.record.name, named);
  const theirs = repository.store.onBranch(named);
  const code = theirs ? [codeOf(theirs)] : partsOf(target).map((commit) => ({ commit, source: named }));
  const result = await mergeIn(job, target, { code, incoming });
  return { ...result, target: named, commits, ...(hasWithdrawn && { withdrawn: true }) };
}

/** Commits the worktree's files, and only then reads what is `incoming`. */
async function mergeIn(
  { services, caller, session, worktree, message }: Job,
  target: Target,
  { code, incoming }: { code: Code[]; incoming(): Promise<Incoming> },
): Promise<SyncResult> {
  const { repository } = caller;
  const { name } = session.record;
  const hooks = await trustedHooks(caller, worktree, [...MERGE_HOOKS, 'post-merge'], code);
  await requireNothingOnlyStaged(repository.git, worktree);
  const committed = await commitWork(services, caller, worktree, {
    message: messageWriter(caller)(session, { message }).forUncommitted,
  });
  const requireCommitHooks = (): Promise<unknown> => trustedHooks(caller, worktree, COMMIT_HOOKS, code);
  const origins = [worktree, ...code.map((each) => each.baseOf ?? each)];
  const order = { target, incoming: await incoming(), hooks, origins, requireCommitHooks };
  const { conflicts, resolved, failures } = await mergeTargetIn(repository, worktree, order).catch((error: unknown) => {
    if (!committed || !(error instanceof SpinneyError)) throw error;
    throw errorFrom({ ...reportOf(error), message: `${error.message} ${COMMITTED_FIRST}` });
  });
  for (const text of failures) caller.notify({ level: 'warning', text });
  services.log.info(`synced ${name} with ${target.name}`);
  return { ...untouched(name, target.name), committed, conflicts, ...namingResolved(resolved) };
}

/** For a prompt. */
export function listOfFiles(files: string[]): string {
  return abridged(files, MAX_FILES)
    .map((file) => `- ${printable(file).slice(0, 300)}`)
    .join('\n');
}

function resolvePrompt({ target, conflicts }: SyncResult): string {
  return [
    `I have merged ${printable(target)} into your branch, and these files conflict:`,
    listOfFiles(conflicts),
    'Resolve each conflict so that what both sides meant is kept, and leave no conflict markers. Check that the result ' +
      'works, then finish the merge with "git add" and "git commit --no-edit". Do not abort it, and do not use git stash.',
  ].join('\n\n');
}
