// One round of questions to the forge.

import { memoize } from 'es-toolkit';
import { forgeFor } from '../../forge/choose.ts';
import { noForge } from '../../forge/errors.ts';
import type { Followed, Forge } from '../../forge/forge.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { Worktree } from '../../worktree/store/records.ts';
import { sitesOf } from '../project/forge.ts';
import { isOpen } from './news.ts';
import { type Standing, standingIn, type Trail } from './records.ts';

export interface Subject {
  worktree: Worktree;
  trail: Trail;
  /** What its branch is called on the remote, if that is not on record. */
  branch?: string;
}

interface Question {
  subject: Subject;
  repository: URL;
  about: Followed;
}

/** A number means something only there, whatever has become of the remotes since. */
export function repositoryOf({ url }: { url: string }): URL {
  return new URL(url.replace(/\/(pull|-\/merge_requests)\/\d+$/, ''));
}

function isOver({ trail: { standing, number } }: Subject): boolean {
  return !!standing && standing.number === number && !isOpen(standing);
}

function isMerged(subject: Subject): boolean {
  return isOver(subject) && subject.trail.standing?.state === 'merged';
}

/** Nothing more happens to a merged pull request. */
export function isWorthAsking(subject: Subject): boolean {
  return !isMerged(subject) || subject.trail.hasMovedOn;
}

/** About its pull request, and if it has none that is open, about its branch. */
async function questionsOn({ git, store }: Repository, subject: Subject): Promise<Question[]> {
  const { worktree } = subject;
  const { pullRequest } = worktree;
  const questions: Question[] = [];
  if (pullRequest && !isMerged(subject)) {
    const site = repositoryOf(pullRequest);
    questions.push({ subject, repository: site, about: { branch: worktree.branch, site, number: pullRequest.number } });
  }
  if (pullRequest && !isOver(subject)) return questions;
  const { site, pushSite, branch } = await sitesOf(git, worktree, store.worktrees);
  if (site && pushSite) {
    questions.push({ subject, repository: site, about: { branch: subject.branch ?? branch, site: pushSite } });
  }
  return questions;
}

interface Answers {
  standings: Map<Subject, Standing>;
  /** One repository that fails does not hold up another. */
  failures: unknown[];
}

/** Asks each repository once, about all of its branches. */
export async function ask(repository: Repository, subjects: Subject[]): Promise<Answers> {
  const { env, signal } = repository;
  const answers: Answers = { standings: new Map(), failures: [] };
  const fail = (error: unknown): undefined => void answers.failures.push(error);
  const forgeAt = memoize((href: string) => forgeFor(new URL(href), { env, signal }).catch(fail));
  const batches = new Map<string, { forge: Forge; questions: Question[] }>();
  for (const subject of subjects) {
    for (const question of await questionsOn(repository, subject)) {
      const forge = await forgeAt(question.repository.href);
      if (!forge) continue;
      const key = forge.site.href.toLowerCase();
      batches.set(key, { forge, questions: [...(batches.get(key)?.questions ?? []), question] });
    }
  }
  if (subjects.length > 0 && batches.size + answers.failures.length === 0) fail(noForge());
  for (const { forge, questions } of batches.values()) {
    const statuses = await forge.statusOf(questions.map(({ about }) => about)).catch(fail);
    // An open one for its branch comes last, and so takes the place of one that was closed.
    for (const [at, { subject }] of questions.entries())
      if (statuses?.[at]) answers.standings.set(subject, standingIn(statuses[at]));
  }
  return answers;
}
