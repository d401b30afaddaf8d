import { uniq } from 'es-toolkit';
import { exists } from '../../base/files.ts';
import { AGENT_FILES, isInstructions } from '../../base/known-agents.ts';
import { INTERNAL_IDENTITY } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import type { ReflogEntry } from '../../git/refs.ts';
import { COMMITTED_BY_US, isNewCommit, readReflog, survivingCommits } from '../../git/refs.ts';
import { readChanges } from '../../git/snapshot/changes.ts';
import { filesIn } from '../../git/trees.ts';
import { LOADER_CONFIGS } from '../environment/loaders.ts';
import { hooksPlace } from '../git-hooks/hooks-folder.ts';
import type { Repository } from '../repository.ts';
import { problemWith } from '../store/admin-folder.ts';
import { isNonGit, type Worktree } from '../store/records.ts';
import { mayLeadToInstall } from './detect-installs.ts';
import { isDependency } from './package-managers.ts';

// What tells the user's own code from someone else's, and which of it a new worktree would run.

/** It commits what its user does on the web. */
const FORGE = 'noreply@github.com';
const MAX_REFLOG_ENTRIES = 200;
const PULLED = /^(pull\b|[^:]*FETCH_HEAD|reset: moving to FETCH_HEAD)/;

async function usersAddresses(git: Git): Promise<string[]> {
  const idents = await Promise.all(['AUTHOR', 'COMMITTER'].map((role) => git.attempt(['var', `GIT_${role}_IDENT`])));
  const addresses = idents.flatMap(({ stdout }) => /<(.+)>/.exec(stdout.toLowerCase())?.[1] ?? []);
  return [...addresses, INTERNAL_IDENTITY.GIT_AUTHOR_EMAIL];
}

/** Other people's commits that lead to `commit` and to none of `trusted`, the latest first, a line each. */
export async function othersCommits(
  git: Git,
  commit: string,
  trusted: string[],
  madeHere = new Set<string>(),
  doubtsNames = false,
): Promise<string[]> {
  const format = ['--no-commit-header', '--ignore-missing', '--format=%H%x00%ae%x00%ce%x00%h %s'];
  const rows = await git.rows(['rev-list', ...format, commit, '--not', ...trusted, '--'], '\0');
  const own = rows.length > 0 && !doubtsNames ? await usersAddresses(git) : [];
  return rows.flatMap(([id = '', author = '', committer = '', title]) => {
    const stranger = [author, committer === FORGE ? author : committer].find((who) => !own.includes(who.toLowerCase()));
    return stranger === undefined || madeHere.has(id) ? [] : [`${title} <${stranger}>`];
  });
}

export interface Origins {
  commits: string[];
  /** Its agent's own commits, under whatever name. */
  madeHere?: Set<string>;
}

/** Where a worktree's code came from: its base, what was pulled there, and what it has of branches that are no session's. */
export async function originsOf({ project, git, store }: Repository, worktree: Worktree): Promise<Origins> {
  const { base, path } = worktree;
  const isReadable = !isNonGit(worktree) && !(await problemWith(project, worktree));
  const head = isReadable && (await git.at(path).commitOf('HEAD'));
  const shared = await survivingCommits(git, worktree.shared && worktree.shared !== base ? [worktree.shared] : []);
  if (!head || head === base) return { commits: [base, ...shared] };
  const butSessions = (prefix: string): string[] => store.worktrees.map(({ branch }) => `--exclude=${prefix}${branch}`);
  const elsewhere = [...butSessions(''), '--branches', ...butSessions('*/'), '--remotes'];
  const [rows, reflog] = await Promise.all([
    git.lines(['rev-list', '--boundary', head, '--not', base, ...elsewhere, '--']),
    readReflog(git.at(path)),
  ]);
  const logged = (test: (entry: ReflogEntry) => boolean): string[] => reflog.filter(test).map(({ commit }) => commit);
  // The commits at which it meets those branches are marked with a dash. With no rows, it is wholly on one of them.
  const met = rows.length > 0 ? rows.filter((row) => row.startsWith('-')).map((row) => row.slice(1)) : [head];
  const pulled = logged(({ action }) => PULLED.test(action)).filter((commit) => rows.includes(commit));
  const commits = await git.lines(['merge-base', '--independent', base, ...shared, ...met, ...pulled]);
  return { commits, madeHere: new Set(logged((entry) => isNewCommit(entry) || entry.action === COMMITTED_BY_US)) };
}

export async function hasCommittedHere(git: Git): Promise<boolean> {
  const reflog = ['--walk-reflogs', '--all', '--grep-reflog=^commit', `--max-count=${MAX_REFLOG_ENTRIES}`];
  const [committers, own] = await Promise.all([
    git.lines(['log', ...reflog, '--no-show-signature', '--format=%ce', '--']),
    usersAddresses(git),
  ]);
  // A folder that came in an archive has its sender's reflog.
  return committers.some((who) => own.includes(who.toLowerCase()));
}

export async function hasBuiltHere(git: Git): Promise<boolean> {
  return (await readChanges(git, true)).ignored.some(isDependency);
}

function isLoader(path: string): boolean {
  return [...LOADER_CONFIGS.direnv, ...LOADER_CONFIGS.mise].some((name) => `/${path}`.endsWith(`/${name}`));
}

/** The files of a commit that setup would act on: manifests for the installs, and what direnv and mise run. */
export async function filesThatSetupRuns(git: Git, commit: string): Promise<Record<'manifests' | 'loaders', string[]>> {
  const files = await filesIn(git, commit);
  return { manifests: files.filter(mayLeadToInstall), loaders: files.filter(isLoader) };
}

/** What the main checkout runs in each new worktree. It is the user's own, but may run any of the code there. */
export async function ownProgramsThatSetupRuns(git: Git, hasCheckout: boolean): Promise<string[]> {
  const { ignored = [], untracked = [] } = hasCheckout ? await readChanges(git, true) : {};
  const hook = await git.run(['rev-parse', '--path-format=absolute', '--git-path', 'hooks/post-checkout']);
  const hasHook =
    (await exists(hook)) || (await git.ask(['config', '--get-regexp', '^hook\\..*\\.event$', '^post-checkout$']));
  return [...[...ignored, ...untracked].filter(isLoader), ...(hasHook ? ['your post-checkout hook'] : [])];
}

/** The changes since `trusted` to what an agent runs by itself: its hooks and MCP servers, and git's hooks. */
export async function changesThatAgentsRun(
  { project, git }: Repository,
  commit: string,
  trusted: string[],
): Promise<string[]> {
  const hooksPath = await git.ask(['config', '--type=path', 'core.hooksPath']);
  // With a dot, the hooks lie at the top of each checkout.
  const place = hooksPath === '.' ? hooksPath : hooksPath && hooksPlace(project, hooksPath);
  // Husky's folder is made by the install, and calls the scripts above it.
  const hooks = place ? place.split('/', 1) : [];
  const paths = [...AGENT_FILES.filter((path) => !isInstructions(path)), ...hooks];
  const list = ['log', '--ignore-missing', '--format=', '--name-only', '--no-show-signature', '-c', '-z'];
  const changed = await git.about(paths).fields([...list, commit, '--not', ...trusted]);
  return uniq(changed.map((path) => path.trim()).filter(Boolean));
}
