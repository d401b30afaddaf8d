import { isDeepStrictEqual } from 'node:util';
import { SpinneyError } from '../../base/errors.ts';
import { abridged, plural } from '../../base/text.ts';
import type { Settings } from '../../config/settings.ts';
import { changeTrust, describeTrust, readTrust, type Trust } from '../../config/trust.ts';
import { projectTarget, tipsOf } from '../../git/target.ts';
import { RUNS_AS_YOU } from '../../protocol/describe/results.ts';
import { GitHooks } from '../../worktree/git-hooks/git-hooks.ts';
import type { Origin, Repository } from '../../worktree/repository.ts';
import {
  changesThatAgentsRun,
  filesThatSetupRuns,
  hasBuiltHere,
  hasCommittedHere,
  type Origins,
  originsOf,
  othersCommits,
  ownProgramsThatSetupRuns,
} from '../../worktree/setup/untrusted-code.ts';
import type { Worktree } from '../../worktree/store/records.ts';

const MAX_NAMED = 3;
const PACKAGE_MANAGER = 'your package manager';

/** A commit, and what is to be done with it. */
export interface CodeUse {
  commit: string;
  /** How the user knows it. */
  source: string;
  /** It is this worktree's base, and more may have been merged in there since. */
  baseOf?: Worktree;
  /** It is known to be the target's own tip. */
  isOnTarget?: boolean;
  /** A stranger's commits may bear any name, even the user's. */
  isFromFork?: boolean;
  setsUp: boolean;
  runsAgent?: boolean;
  runsDev?: boolean;
  /** Hooks or a check are to run on it, and those may run any of it. */
  isChecked?: boolean;
  /** A package manager is to make a lockfile from it. That runs no script, but obeys its settings. */
  locks?: boolean;
}

export type Code = Pick<CodeUse, 'commit' | 'source' | 'baseOf' | 'isFromFork'>;

export function codeOf(worktree: Worktree): Code {
  return { commit: worktree.base, source: worktree.name, baseOf: worktree, isFromFork: !!worktree.fromFork };
}

export function lockingOf(origin: Origin): CodeUse {
  return { ...('id' in origin ? codeOf(origin) : origin), setsUp: false, locks: true };
}

interface Doubt {
  message: string;
  lines: string[];
  /** None where it is the clone as a whole. */
  commit?: string;
}

function installScripts({ install }: Settings, manifests: string[]): string[] {
  return install && manifests.length > 0 ? ['its install scripts'] : [];
}

function describeWay(programs: string[]): string {
  return `It would run through ${abridged(programs, MAX_NAMED).join(', ')}.`;
}

async function doubtAboutCommits(
  repository: Repository,
  settings: Settings,
  trust: Trust,
  use: CodeUse,
  madeHere?: Set<string>,
): Promise<Doubt | undefined> {
  const { project, git } = repository;
  const { commit, source, setsUp, runsAgent, runsDev, isChecked, locks } = use;
  if (use.isOnTarget || !(setsUp || runsAgent || runsDev || isChecked || locks)) return undefined;
  const target = await projectTarget(git, settings.target);
  const { local, remote } = await tipsOf(git, target);
  const tips = [local, remote?.commit].filter((tip) => tip !== undefined);
  // With no target, there is only what the main checkout is on.
  const trusted = [...(tips.length > 0 ? tips : ['HEAD']), ...trust.commits];
  const theirs = trusted.includes(commit) ? [] : await othersCommits(git, commit, trusted, madeHere, use.isFromFork);
  if (theirs.length === 0) return undefined;
  const { manifests, loaders } = await filesThatSetupRuns(git, commit);
  const installs = installScripts(settings, manifests);
  const programs = [
    ...(setsUp ? [...installs, ...loaders, ...(await ownProgramsThatSetupRuns(git, !project.bare))] : []),
    ...(setsUp && settings.setupCommand ? ['setupCommand'] : []),
    ...(runsAgent ? await changesThatAgentsRun(repository, commit, trusted) : []),
    ...(runsDev ? ['devCommand'] : []),
    ...(isChecked ? ['your hooks and check'] : []),
    ...(locks ? [PACKAGE_MANAGER] : []),
  ];
  if (programs.length === 0) return undefined;
  const message = `${source} has ${plural(theirs.length, 'commit')} by others that ${target ?? 'HEAD'} lacks, and their ${RUNS_AS_YOU}`;
  return { message, commit, lines: [...abridged(theirs, MAX_NAMED), describeWay(programs)] };
}

async function doubtAboutClone(
  { project, git }: Repository,
  settings: Settings,
  { commit, locks }: CodeUse,
): Promise<Doubt | undefined> {
  // The quickest sign comes first, and a yes is kept, so that few creations pay for any of this.
  if (!(await hasCommittedHere(git))) {
    // A setupCommand of the project's has an approval of its own.
    const command = settings.setupCommand && !settings.needsTrust.setupCommand ? ['setupCommand'] : [];
    const programs = locks
      ? [PACKAGE_MANAGER]
      : [...installScripts(settings, (await filesThatSetupRuns(git, commit)).manifests), ...command];
    if (programs.length === 0) return undefined;
    const isOwn = (!project.bare && (await hasBuiltHere(git))) || (await othersCommits(git, commit, [])).length === 0;
    const message = `You have not built or committed in ${project.root}, and its ${RUNS_AS_YOU}`;
    if (!isOwn) return { message, lines: [describeWay(programs)] };
  }
  await changeTrust(project, { clone: true });
  return undefined;
}

/**
 * No program of someone else's runs before the user has agreed once. All that is in doubt goes into one question. With
 * `isUnasked` no one is there to read that, so `spinney trust` must not answer it.
 */
export async function requireTrustedCode(
  repository: Repository,
  settings: Settings,
  uses: CodeUse[],
  isUnasked = false,
): Promise<void> {
  const { project } = repository;
  if (!project.hasGit) return;
  const trust = await readTrust(project);
  const doubts: Doubt[] = [];
  for (const use of uses) {
    const found: Doubt[] = [];
    const { commits, madeHere }: Origins = use.baseOf
      ? await originsOf(repository, use.baseOf)
      : { commits: [use.commit] };
    for (const commit of commits) {
      const doubt = await doubtAboutCommits(repository, settings, trust, { ...use, commit }, madeHere);
      if (doubt) found.push(doubt);
    }
    const aboutClone =
      found.length === 0 &&
      (use.setsUp || use.locks) &&
      !trust.clone &&
      (await doubtAboutClone(repository, settings, use));
    doubts.push(...(aboutClone ? [aboutClone] : found));
  }
  const [first, ...rest] = doubts;
  if (!first) return;
  const unapproved = isDeepStrictEqual(trust.approved, settings.needsTrust) ? [] : describeTrust(settings);
  const shown = [...first.lines, ...rest.flatMap(({ message, lines }) => [message, ...lines]), ...unapproved];
  const commits = doubts.flatMap(({ commit }) => commit ?? []);
  if (!isUnasked) await changeTrust(project, { asked: { commits, shown, atMs: Date.now() } });
  throw new SpinneyError('untrusted', first.message, 'If you trust it, run this and try again: spinney trust', shown);
}

/**
 * The hooks for a git command in a worktree. Those named may run any of the code there and of what is `incoming`, and
 * that code may bring hooks of its own. So it must be trusted.
 */
export async function trustedHooks(
  { repository, settings }: { repository: Repository; settings(): Promise<Settings> },
  worktree: Worktree,
  names: string[],
  incoming: Code[] = [],
): Promise<GitHooks> {
  const hooks = await GitHooks.find(repository, worktree);
  const uses = [codeOf(worktree), ...incoming].map((code) => ({ ...code, setsUp: false, isChecked: true }));
  if (hooks.place || hooks.among(names).length > 0) await requireTrustedCode(repository, await settings(), uses);
  return hooks;
}
