import { chunk, uniq } from 'es-toolkit';
import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines } from '../base/text.ts';
import { type Git, type GitOptions, lineInput } from './git.ts';
import { type MergedTree, mergeTrees, treeOf } from './trees.ts';

/** For commits of our own, which must work for a user who has not told git who they are. */
export const INTERNAL_IDENTITY = {
  GIT_AUTHOR_NAME: 'Spinney',
  GIT_AUTHOR_EMAIL: 'spinney@localhost',
  GIT_COMMITTER_NAME: 'Spinney',
  GIT_COMMITTER_EMAIL: 'spinney@localhost',
};

/** A commit that is yet to be made. */
export interface Draft {
  tree: string;
  parents: string[];
  message: string;
}

/** Makes a commit as the user's own git would, hooks included. They see that branch, and may change the draft. */
export type Committer = (draft: Draft, onBranch: string | null) => Promise<string>;

export interface Commit extends Draft {
  id: string;
  /** The variables that give a copy of it the same author. */
  author: Environment;
  committedAtSeconds: number;
}

export const SIGNING_HINT =
  'Put right what git reports, then try again. If your key needs a passphrase, run this in a terminal, or unlock the key first.';

const FIELDS = ['%H', '%T', '%P', '%an', '%ae', '%ad', '%ct', '%B'];

/** The commits that lead to `tip` and to none of `others`, parents first. */
export async function commitsUpTo(git: Git, tip: string, others: string[]): Promise<Commit[]> {
  const format = ['--no-commit-header', '--date=raw', '--encoding=UTF-8', `--format=${FIELDS.join('%x00')}%x00`];
  const output = await git.run(['rev-list', '--reverse', '--topo-order', ...format, tip, '--not', ...others, '--']);
  // Each field ends in a NUL, so an empty one follows the last.
  return chunk(output.split('\0').slice(0, -1), FIELDS.length).map((fields) => {
    const [id = '', tree = '', parents = '', name = '', email = '', date = '', seconds, message = ''] = fields;
    return {
      id: id.trim(),
      tree,
      parents: parents.split(' ').filter(Boolean),
      message: message.trimEnd(),
      author: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` },
      committedAtSeconds: Number(seconds),
    };
  });
}

/** Each commit's parents, newest first. */
export type Graph = Map<string, string[]>;

export async function graphOf(git: Git, tips: string[], not: string[]): Promise<Graph> {
  const input = lineInput([...tips, ...not.map((commit) => `^${commit}`)]);
  const rows = await git.rows(['rev-list', '--parents', '--topo-order', '--ignore-missing', '--stdin'], ' ', input);
  return new Map(rows.map(([commit = '', ...parents]) => [commit, parents]));
}

/** `range` is as `git rev-list` takes it. */
export async function countCommits(git: Git, ...range: string[]): Promise<number> {
  return Number(await git.run(['rev-list', '--count', ...range, '--']));
}

/** The arguments and the input that make a commit. */
function commitTree({ tree, parents, message }: Draft, signs: boolean): [string[], GitOptions] {
  const options = [signs ? '-S' : '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent])];
  // Our messages are UTF-8, whatever the user types theirs in.
  return [['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', ...options, tree], { input: `${message}\n` }];
}

/** With the user's identity and signature. It runs no hook and moves no ref. */
export async function writeCommit(git: Git, draft: Draft): Promise<string> {
  // Unlike `git commit`, commit-tree ignores this setting.
  const signs = (await git.ask(['config', '--bool', 'commit.gpgSign'])) === 'true';
  const { exitCode, stdout, stderr } = await git.attempt(...commitTree(draft, signs));
  if (exitCode === 0) return stdout.trim();
  if (!(await git.succeeds(['var', 'GIT_COMMITTER_IDENT']))) {
    const hint = 'Set user.name and user.email with "git config --global", then try again.';
    throw new SpinneyError('no-identity', 'git does not know who you are, so it cannot commit this work.', hint);
  }
  const message = `git could not make a ${signs ? 'signed ' : ''}commit, so nothing was changed.`;
  const hint = signs ? SIGNING_HINT : 'Put right what git reports, then try again.';
  throw new SpinneyError('git-failed', message, hint, nonEmptyLines(stderr));
}

/** Unsigned and in Spinney's name. With a time, in seconds, the same draft always gives the same commit. */
export function writeInternalCommit(git: Git, draft: Draft, atSeconds?: number): Promise<string> {
  const date = `@${atSeconds} +0000`;
  const dates: Environment = atSeconds === undefined ? {} : { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  return git.with({ ...INTERNAL_IDENTITY, ...dates }).run(...commitTree(draft, false));
}

/** Late, since git expects no commit before its parents. */
const SYNTHETIC_COMMIT_SECONDS = 4_000_000_000;

/** A commit that never lands. Git 2.38 takes no merge base but from history, so this is how we choose one. */
export function syntheticCommit(git: Git, treeOfCommit: string, parents: string[]): Promise<string> {
  const draft = { tree: `${treeOfCommit}^{tree}`, parents: uniq(parents), message: 'Stand-in' };
  return writeInternalCommit(git, draft, SYNTHETIC_COMMIT_SECONDS);
}

/** Merges what `theirs` has changed since `base` into `ours`, whatever their histories are. */
export async function mergeFrom(git: Git, base: string, ours: string, theirs: string): Promise<MergedTree> {
  const root = await syntheticCommit(git, base, []);
  const sides = await Promise.all([syntheticCommit(git, ours, [root]), syntheticCommit(git, theirs, [root])]);
  return mergeTrees(git, ...sides);
}

interface Replayed {
  tip: string;
  tree: string;
  /** The first commit that conflicted, and those after it. */
  rest: Commit[];
}

interface ReplayOptions {
  keepsDates?: boolean;
  /** Gets each commit's merge, and may resolve its conflicts. */
  resolve?(picked: MergedTree): Promise<MergedTree>;
}

/** Copies commits onto another as `git rebase` does, with their authors and without hooks, but in no checkout. */
export async function replay(
  git: Git,
  commits: Commit[],
  onto: string,
  options: ReplayOptions = {},
): Promise<Replayed> {
  const { keepsDates, resolve } = options;
  let [tip, tree] = [onto, await treeOf(git, onto)];
  const ordinary = commits.filter(({ parents }) => parents.length < 2);
  for (const [index, commit] of ordinary.entries()) {
    const [parent] = commit.parents;
    if (parent === tip) {
      [tip, tree] = [commit.id, commit.tree];
      continue;
    }
    const picked = parent && (await mergeFrom(git, parent, tip, commit.id).then(resolve));
    if (!picked || picked.conflicts) return { tip, tree, rest: ordinary.slice(index) };
    const isThereAlready = picked.tree === tree && commit.tree !== (await treeOf(git, parent));
    if (isThereAlready) continue;
    tree = picked.tree;
    const dated = keepsDates ? git.with({ GIT_COMMITTER_DATE: `@${commit.committedAtSeconds} +0000` }) : git;
    tip = await writeCommit(dated.with(commit.author), { tree, parents: [tip], message: commit.message });
  }
  return { tip, tree, rest: [] };
}
