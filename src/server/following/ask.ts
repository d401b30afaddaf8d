// One round of questions to the forge.

import { memoize } from 'es-toolkit';
import { forgeFor } from '../../forge/choose.ts';
import { noForge } from '../../forge/errors.ts';
import type { Forge, StatusQuery } from '../../forge/forge.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { sitesOf } from '../project/forge.ts';
import { isOpen } from './news.ts';
import { type BranchRecord, type Standing, standingIn } from './records.ts';

/** The branch of a worktree that has been pushed, or has a pull request. */
export interface FollowedBranch {
  worktree: Worktree;
  known: BranchRecord;
  /** What its branch is called on the remote, if that is not on record. */
  branch?: string;
}

interface Question {
  followed: FollowedBranch;
  repository: URL;
  about: StatusQuery;
}

/** The repository in a pull request's address. Its number belongs to that, even if the remotes have changed since. */
export function repositoryOf({ url }: { url: string }): URL {
  return new URL(url.replace(/\/(pull|-\/merge_requests)\/\d+$/, ''));
}

function isOver({ known: { standing, number } }: FollowedBranch): boolean {
  return !!standing && standing.number === number && !isOpen(standing);
}

function isMerged(followed: FollowedBranch): boolean {
  return isOver(followed) && followed.known.standing?.state === 'merged';
}

/** Nothing more happens to a merged pull request. */
export function isWorthAsking(followed: FollowedBranch): boolean {
  return !isMerged(followed) || followed.known.hasMovedOn;
}

/** Asks about its pull request by number, and by its branch too if it has none that is open. */
async function questionsOn({ git, store }: Repository, followed: FollowedBranch): Promise<Question[]> {
  const { worktree } = followed;
  const { pullRequest } = worktree;
  const questions: Question[] = [];
  if (pullRequest && !isMerged(followed)) {
    const site = repositoryOf(pullRequest);
    questions.push({
      followed,
      repository: site,
      about: { branch: worktree.branch, site, number: pullRequest.number },
    });
  }
  if (pullRequest && !isOver(followed)) return questions;
  const { site, pushSite, branch } = await sitesOf(git, worktree, store.worktrees);
  if (site && pushSite) {
    questions.push({ followed, repository: site, about: { branch: followed.branch ?? branch, site: pushSite } });
  }
  return questions;
}

interface Answers {
  standings: Map<FollowedBranch, Standing>;
  /** One repository that fails does not hold up another. */
  failures: unknown[];
}

/** Asks each repository once, about all of its branches. */
export async function ask(repository: Repository, branches: FollowedBranch[]): Promise<Answers> {
  const { env, signal } = repository;
  const answers: Answers = { standings: new Map(), failures: [] };
  const fail = (error: unknown): undefined => void answers.failures.push(error);
  const forgeAt = memoize((href: string) => forgeFor(new URL(href), { env, signal }).catch(fail));
  const batches = new Map<string, { forge: Forge; questions: Question[] }>();
  for (const followed of branches) {
    for (const question of await questionsOn(repository, followed)) {
      const forge = await forgeAt(question.repository.href);
      if (!forge) continue;
      const key = forge.site.href.toLowerCase();
      batches.set(key, { forge, questions: [...(batches.get(key)?.questions ?? []), question] });
    }
  }
  if (branches.length > 0 && batches.size + answers.failures.length === 0) fail(noForge());
  for (const { forge, questions } of batches.values()) {
    const statuses = await forge.statusOf(questions.map(({ about }) => about)).catch(fail);
    // An open one for its branch comes last, and so takes the place of one that was closed.
    for (const [at, { followed }] of questions.entries())
      if (statuses?.[at]) answers.standings.set(followed, standingIn(statuses[at]));
  }
  return answers;
}
