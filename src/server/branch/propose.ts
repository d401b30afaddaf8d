// Drafts and opens a session's pull request.

import { uniq } from 'es-toolkit';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { forgeFor, publicSiteOf } from '../../forge/choose.ts';
import { noForge } from '../../forge/errors.ts';
import type { Forge } from '../../forge/forge.ts';
import { commitsUpTo } from '../../git/commits.ts';
import { isSameRepository } from '../../git/sites.ts';
import { isDirty } from '../../git/snapshot/changes.ts';
import { tipsOf } from '../../git/target.ts';
import type { Params } from '../../protocol/api.ts';
import { type PullRequest, type PullRequestText, splitText } from '../../protocol/forge.ts';
import type { PullRequestDraft, PushResult } from '../../protocol/methods/landing.ts';
import { subjectOf } from '../../worktree/merge/messages.ts';
import { closing, draftText, referenceTo } from '../../worktree/publish/draft.ts';
import { pullRequestLink } from '../../worktree/publish/link.ts';
import { nothingToPush } from '../../worktree/publish/outgoing.ts';
import { readTemplate } from '../../worktree/publish/template.ts';
import type { Repository } from '../../worktree/repository.ts';
import { snapshotOf, type WorktreeSnapshot } from '../../worktree/status/worktree-snapshot.ts';
import { updateWorktree } from '../../worktree/store/admin-folder.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { sitesOf } from '../project/forge.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import type { Session } from '../sessions/session.ts';
import { messageWriter } from './messages.ts';

interface SessionWork {
  session: Session;
  worktree: Worktree;
  work: WorktreeSnapshot;
}

/** Where a pull request goes, by the names that are used there. */
interface Destination {
  site: URL;
  fork?: URL;
  branch: string;
  base: string;
}

type DraftOptions = Omit<Params<'draftPullRequest'>, 'session'>;

/** What an attempt to open one had found out, for the link that is given if it fails. */
interface Progress {
  destination?: Destination;
  forge?: Forge;
}

/** Scripts rely on a link where the tool is not set up, and on a failure where gh is logged out. */
function givesLink({ code }: ErrorReport, forge: Forge | undefined): boolean {
  return code === 'forge-logged-out' ? forge?.name === 'GitLab' : ['no-forge', 'forge-tool-missing'].includes(code);
}

export const draftPullRequest: Handler<'draftPullRequest'> = async (services, request, params) => {
  const { project, sessions, following } = services;
  const { repository, env, signal } = request;
  const session = sessions.require(params.session);
  const worktree = await session.requireGitWorktree(project, 'push');
  await following.learnOfMerges(request, [session]);
  const work = await snapshotOf(repository, worktree);
  const hasWork = work.history.commits.length > 0 || (params.commit && isDirty(work.included));
  if (!hasWork) throw nothingToPush(worktree, work);
  const facts: Omit<PullRequestDraft, keyof PullRequestText> = { base: null, open: null, trouble: null };
  let forge: Forge | undefined;
  try {
    const { site, fork, branch, base } = await destinationOf(repository, worktree);
    facts.base = base;
    forge = await forgeFor(site, { env, signal });
    const [found] = await forge.statusOf([{ branch, site: fork ?? site }]);
    if (found) facts.open = { number: found.number, url: found.url };
  } catch (error) {
    facts.trouble = reportOf(error);
    facts.givesLink = givesLink(facts.trouble, forge);
  }
  return { ...(await draftFor(repository, { session, worktree, work }, forge, params)), ...facts };
};

async function draftFor(
  repository: Repository,
  { session, worktree, work }: SessionWork,
  forge: Forge | undefined,
  { commit, message, summary }: DraftOptions,
): Promise<PullRequestText> {
  const { git } = repository;
  const issue = worktree.issue && referenceTo(worktree.issue, forge?.site);
  const given = splitText(message ?? summary ?? '');
  if (message && given.body) return { title: given.title, body: closing(given.body, issue) };
  const messages = messageWriter({ repository })(session, { message });
  const commits = (await commitsUpTo(git, work.head, work.history.bounds)).filter(({ parents }) => parents.length < 2);
  const pending =
    commit && isDirty(work.included) ? [{ message: await messages.forUncommitted(work), parents: [] }] : [];
  const all = [...commits, ...pending];
  // The template is the target's, since that is the one that the reviewers ask for.
  const source = work.target?.remote?.commit ?? work.target?.commit ?? work.head;
  return draftText({
    title: given.title || subjectOf(await messages.forSquash(all)),
    messages: summary ? [summary] : uniq(all.map((each) => each.message)),
    template: await readTemplate(git, source, forge?.name === 'GitLab'),
    issue,
  });
}

async function destinationOf({ git, store }: Repository, worktree: Worktree): Promise<Destination> {
  const { site, pushSite, branch, base } = await sitesOf(git, worktree, store.worktrees);
  if (base === null) {
    const message = `${worktree.name} has no target for a pull request.`;
    throw new SpinneyError('no-target', message, `Open one yourself: gh pr create --head ${branch}`);
  }
  if (!site) throw noForge();
  const isFork = (other?: URL): boolean => other !== undefined && !isSameRepository(other, site);
  const below = store.onBranch(worktree.target);
  // The project may have a branch of the same name, which would be the wrong base.
  if (below && isFork((await sitesOf(git, below, store.worktrees)).pushSite)) {
    const message = `${worktree.name} is stacked on ${below.name}, whose branch is in a fork and so cannot be a base.`;
    throw new SpinneyError('no-target', message, `Open it once the pull request of ${below.name} is merged.`);
  }
  return { site, branch, base, fork: isFork(pushSite) ? pushSite : undefined };
}

/** For a branch that has just been pushed. Without a tool for its forge, it gives the page on which to open one. */
export async function propose(
  caller: Caller,
  sessionWork: SessionWork,
  { title, body, message, draft = false }: Params<'push'>,
  signal: AbortSignal,
): Promise<Pick<PushResult, 'url' | 'opened' | 'number' | 'isNew'>> {
  const { repository, env } = caller;
  const { worktree } = sessionWork;
  const warn = (text: string): void => caller.notify({ level: 'warning', text });
  const progress: Progress = {};
  let proposed: PullRequest & { isNew: boolean };
  try {
    progress.destination = await destinationOf(repository, worktree);
    progress.forge = await forgeFor(progress.destination.site, { env, signal });
    const drafted = await draftFor(repository, sessionWork, progress.forge, { message });
    const text = { title: title ?? drafted.title, body: body ?? drafted.body };
    proposed = await progress.forge.propose({ ...progress.destination, ...text, isDraft: draft });
  } catch (error) {
    signal.throwIfAborted();
    const report = reportOf(error);
    if (!givesLink(report, progress.forge)) throw await notOpened(caller, worktree, progress, report);
    const url = await linkTo(caller, progress, { title, body });
    // Any other forge has no tool to miss.
    if (report.code !== 'no-forge' || !url) warn(`${report.message} ${report.hint}`);
    return { url, opened: false };
  }
  const { number, url, isNew } = proposed;
  await updateWorktree(repository, worktree, { pullRequest: { number, url } });
  if (!isNew && (title || body || draft)) warn('Its pull request was already open, and is left as it was.');
  return { url, opened: true, number, isNew };
}

async function linkTo(
  { env }: Caller,
  { destination, forge }: Progress,
  text?: Partial<PullRequestText>,
): Promise<string | null> {
  if (!destination) return null;
  const site = forge?.site ?? (await publicSiteOf(destination.site, { env }));
  const fork = destination.fork && new URL(destination.fork.pathname, site);
  return pullRequestLink({ ...destination, ...text, site, fork, isGitLab: forge?.name === 'GitLab' });
}

async function notOpened(
  caller: Caller,
  worktree: Worktree,
  progress: Progress,
  { code, message, hint, details }: ErrorReport,
): Promise<SpinneyError> {
  const { destination } = progress;
  const advice = code === 'forge-refused' ? await adviceOnBase(caller.repository, worktree) : undefined;
  const link = await linkTo(caller, progress);
  return new SpinneyError(
    code === 'no-target' ? code : 'pr-failed',
    `${destination?.branch ?? worktree.branch} was pushed, but no pull request was opened. ${message}`,
    advice ?? hint,
    link && !advice ? [...(details ?? []), `To open it by hand: ${link}`] : details,
  );
}

/** A stacked session's base is not there until the session below it has been pushed. */
async function adviceOnBase({ git, store }: Repository, { target }: Worktree): Promise<string | undefined> {
  const below = store.onBranch(target);
  if (!below || below.pushed || below.pushesTo || (await tipsOf(git, below.branch)).remote) return undefined;
  return `It is stacked on ${below.name}, so push that first: spinney push ${below.name} --pr`;
}
