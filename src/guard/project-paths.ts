import { basename, dirname, join, resolve } from 'node:path';
import { unlessFailing } from '../base/errors.ts';
import { type Fields, fieldsOf, textsIn } from '../base/fields.ts';
import { isWithin } from '../base/files.ts';
import { ancestorsOf, entryAt, gitFolderOf, namesIn, realOrGiven, textAt } from './disk.ts';
import type { ToolCall } from './tool-call.ts';

const MARKER = 'spinney.json';
const SUBAGENT_WORKTREE = /\/\.claude\/worktrees\/agent-[^/]+$/;

export interface Checkout {
  path: string;
  /** Git's folder for it. A hook's worktree may have none. */
  admin?: string;
  /** Spinney made it for a session. */
  isSession: boolean;
}

export interface OwnWorktree extends Checkout {
  branch?: string;
  target?: string;
  /** The paths in it that Spinney linked to the main checkout's. */
  links: string[];
}

/** A project as one tool call finds it. All paths have their links resolved. */
export interface ProjectPaths {
  root: string;
  commonDir: string;
  stateDir: string;
  /** Absent for a plain session, which is denied nothing. */
  own?: OwnWorktree;
  /** The caller is working in this too. Claude Code made it for a subagent, or had Spinney make it. */
  secondWorktree?: string;
  others: Checkout[];
}

export type IsolatedPaths = ProjectPaths & { own: OwnWorktree };

export function isIsolated(project: ProjectPaths): project is IsolatedPaths {
  return project.own !== undefined;
}

/** A damaged file says nothing. Each of the two that are read here stands in for the other. */
function jsonAt(path: string): Fields {
  const text = textAt(path);
  return fieldsOf(text && unlessFailing(() => JSON.parse(text)));
}

function isMarked(admin: string | undefined): boolean {
  return admin !== undefined && entryAt(join(admin, MARKER)) !== undefined;
}

export function commonDirOf(checkout: string | undefined): string | undefined {
  const folder = checkout && gitFolderOf(checkout);
  return folder && basename(dirname(folder)) === 'worktrees' ? dirname(dirname(folder)) : folder;
}

/** Where git believes them to be. */
function linkedWorktrees(commonDir: string): Checkout[] {
  return namesIn(join(commonDir, 'worktrees')).flatMap((name) => {
    const admin = join(commonDir, 'worktrees', name);
    const link = textAt(join(admin, 'gitdir'))?.trimEnd();
    return link ? [{ path: realOrGiven(dirname(resolve(admin, link))), admin, isSession: isMarked(admin) }] : [];
  });
}

function sharedFolders(env: NodeJS.ProcessEnv, worktree?: string): { commonDir: string; stateDir: string } | undefined {
  if (env.SPINNEY_STATE_DIR) {
    const stateDir = realOrGiven(env.SPINNEY_STATE_DIR);
    return { stateDir, commonDir: basename(stateDir) === 'spinney' ? dirname(stateDir) : stateDir };
  }
  const project = env.SPINNEY_PROJECT && realOrGiven(env.SPINNEY_PROJECT);
  // A hook's worktree may be a clone, whose git folder is not the project's.
  const commonDir = commonDirOf(project) ?? commonDirOf(worktree) ?? project;
  return commonDir ? { commonDir, stateDir: join(commonDir, 'spinney') } : undefined;
}

function ownWorktree(path: string, linked: Checkout[], records: Fields[]): OwnWorktree {
  const admin = linked.find((checkout) => checkout.path === path)?.admin ?? gitFolderOf(path);
  const marker = admin ? jsonAt(join(admin, MARKER)).worktree : undefined;
  const { links, branch, target } = fieldsOf(marker ?? records.find((record) => record.path === path));
  const recorded = { links: textsIn(links), branch: textsIn(branch)[0], target: textsIn(target)[0] };
  return { path, admin, isSession: true, ...recorded };
}

/** The worktree that Spinney made for this very subagent, or else one around `here` that the session asked for. */
function grantedWorktree(
  stateDir: string,
  sessionId: string,
  here: string,
  subagent?: string,
): { path?: string; isOwn?: boolean } {
  const pathOf = (name: string): string => realOrGiven(subagentWorktreeLink(stateDir, sessionId, name));
  const names = namesIn(subagentWorktreeLink(stateDir, sessionId, ''));
  const own = names.find((name) => subagent !== undefined && name === `agent-${subagent}`);
  if (own) return { path: pathOf(own), isOwn: true };
  return { path: names.map(pathOf).find((top) => isWithin(here, top)) };
}

/** Reads files only. Undefined when the call has nothing to do with Spinney. */
export function findProjectPaths({ cwd, subagent }: ToolCall, env: NodeJS.ProcessEnv): ProjectPaths | undefined {
  const here = realOrGiven(cwd);
  const home = env.SPINNEY_WORKTREE
    ? realOrGiven(env.SPINNEY_WORKTREE)
    : ancestorsOf(here).find((folder) => isMarked(gitFolderOf(folder)));
  // A worktree that was found by its marker may belong to another project than the session does.
  const told = home && !env.SPINNEY_WORKTREE ? {} : env;
  const folders = sharedFolders(told, home);
  if (!folders && home) throw new Error(`${home} has no .git file, and SPINNEY_PROJECT is not set`);
  if (!folders) return undefined;

  const { commonDir, stateDir } = folders;
  const granted = env.SPINNEY_SESSION_ID ? grantedWorktree(stateDir, env.SPINNEY_SESSION_ID, here, subagent) : {};
  const worktree = granted.isOwn ? granted.path : home;
  const store = jsonAt(join(stateDir, 'worktrees.json'));
  const records = [store.worktrees].flat().map(fieldsOf);
  const usualRoot = basename(commonDir) === '.git' ? dirname(commonDir) : commonDir;
  const [root = usualRoot] = textsIn(told.SPINNEY_PROJECT, store.root);
  const linked = linkedWorktrees(commonDir);
  const unknownToGit = textsIn(records.map(({ path }) => path))
    .map(realOrGiven)
    .filter((path) => !linked.some((checkout) => checkout.path === path))
    .map((path) => ({ path, isSession: true }));
  const isSubagents = ({ path, isSession }: Checkout): boolean =>
    subagent !== undefined && !isSession && SUBAGENT_WORKTREE.test(path) && isWithin(here, path);
  const secondWorktree = linked.find(isSubagents)?.path ?? (granted.path === worktree ? undefined : granted.path);
  return {
    ...folders,
    root: realOrGiven(root),
    own: worktree === undefined ? undefined : ownWorktree(worktree, linked, records),
    secondWorktree,
    others: [...linked, ...unknownToGit].filter(({ path }) => path !== worktree && path !== secondWorktree),
  };
}

/** A link to a worktree that Spinney made at an agent's request, for as long as the agent may use it. */
export function subagentWorktreeLink(stateDir: string, sessionId: string, name: string): string {
  return join(stateDir, 'agents', basename(sessionId), 'loans', name);
}

export interface Owner {
  kind: 'own' | 'main' | 'git' | 'other' | 'outside';
  top: string;
}

/** A worktree that was moved behind git's back is known only by its own `.git` file. */
function movedWorktreeAround(path: string, { others }: ProjectPaths): string | undefined {
  const lost = others.filter((other) => other.admin && !entryAt(other.path));
  if (lost.length === 0) return undefined;
  return ancestorsOf(path).find((folder) => lost.some(({ admin }) => admin === gitFolderOf(folder)));
}

/** Whose a resolved path is. Checkouts nest, so the innermost one decides. */
export function ownerOf(path: string, project: ProjectPaths): Owner {
  const { root, commonDir, own, secondWorktree, others } = project;
  const owner = (kind: Owner['kind'], top?: string): Owner[] => (top && isWithin(path, top) ? [{ kind, top }] : []);
  const [innermost] = [
    ...[own?.path, secondWorktree].flatMap((top) => [...owner('own', top), ...owner('git', top && join(top, '.git'))]),
    ...owner('git', commonDir),
    ...owner('main', root),
    ...others.flatMap((other) => owner('other', other.path)).filter(({ top }) => entryAt(top)),
    ...owner('other', movedWorktreeAround(path, project)),
  ].sort((a, b) => b.top.length - a.top.length);
  return innermost ?? { kind: 'outside', top: '/' };
}

export function isForeign({ kind }: Owner): boolean {
  return kind !== 'own' && kind !== 'outside';
}

export function nameOf({ kind, top }: Owner): string {
  if (kind === 'git') return `git's own data (${top})`;
  return kind === 'main' ? `the main checkout (${top})` : `another worktree (${top})`;
}

/** Whether a checkout's top is one of this repository's, and not that of a submodule or a stranger. */
export function isOurCheckout(top: string, project: ProjectPaths): boolean {
  const owner = ownerOf(top, project);
  return owner.kind !== 'outside' && owner.top === top;
}
