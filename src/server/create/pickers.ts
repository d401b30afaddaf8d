// What a new session could start from.

import { pick } from 'es-toolkit';
import { noForge } from '../../forge/errors.ts';
import type { Forge } from '../../forge/forge.ts';
import { projectTarget } from '../../git/target.ts';
import { listFreeBranches } from '../../worktree/create/existing-branch.ts';
import { nameAfterIssue } from '../../worktree/create/names.ts';
import { forgeOf } from '../project/forge.ts';
import type { Caller } from '../rpc/caller.ts';
import type { Handler } from '../services.ts';
import { promptForIssue } from './issue-prompt.ts';
import { numberIn } from './numbers.ts';

const LISTED = ['number', 'url', 'title', 'author'] as const;

async function targetFor(caller: Caller): Promise<string | null> {
  return projectTarget(caller.repository.git, (await caller.settings()).target);
}

async function projectForge(caller: Caller): Promise<Forge> {
  if (!caller.repository.project.hasGit) throw noForge();
  return forgeOf({ ...caller.repository, signal: caller.signal }, { target: await targetFor(caller) });
}

export const freeBranches: Handler<'freeBranches'> = async ({ project }, request) => ({
  branches: project.hasGit ? await listFreeBranches(request.repository, await targetFor(request)) : [],
});

export const openIssues: Handler<'openIssues'> = async (_, request) => {
  const issues = await (await projectForge(request)).openIssues();
  return { issues: issues.map((issue) => pick(issue, LISTED)) };
};

export const openPullRequests: Handler<'openPullRequests'> = async (_, request) => {
  const all = await (await projectForge(request)).openPullRequests();
  return { pullRequests: all.map((each) => ({ ...pick(each, [...LISTED, 'state']), branch: each.head.branch })) };
};

export const readIssue: Handler<'readIssue'> = async (_, request, params) => {
  const forge = await projectForge(request);
  const found = await forge.issue(numberIn(params.issue, 'issue', forge.site));
  const issue = pick(found, ['number', 'url', 'title']);
  return { issue, ...pick(found, ['author', 'isOpen']), name: nameAfterIssue(issue), prompt: promptForIssue(found) };
};
