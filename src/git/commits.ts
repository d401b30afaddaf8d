import type { Environment } from '../base/environment.ts';
import { SpinneyError } from '../base/errors.ts';
import { nonEmptyLines } from '../base/text.ts';
import type { Git } from './git.ts';
import { type MergedTree, mergeTrees } from './trees.ts';

/** For commits of our own, which must work for a user who has not told git who they are. */
export const BOOKKEEPING = {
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
  const fields = output.split('\0');
  return Array.from({ length: Math.floor(fields.length / FIELDS.length) }, (_, index) => {
    const [id = '', tree = '', parents = '', name = '', email = '', date = '', seconds, message = ''] = fields.slice(
      index * FIELDS.length,
      (index + 1) * FIELDS.length,
    );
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

function commitTreeArguments({ tree, parents }: Omit<Draft, 'message'>, signs: boolean): string[] {
  // Our messages are UTF-8, whatever the user types theirs in.
  return [
    '-c',
    'i18n.commitEncoding=UTF-8',
    'commit-tree',
    signs ? '-S' : '--no-gpg-sign',
    ...parents.flatMap((parent) => ['-p', parent]),
    tree,
  ];
}

/** With the user's identity and signature. It runs no hook and moves no ref. */
export async function writeCommit(git: Git, draft: Draft): Promise<string> {
  // Unlike `git commit`, commit-tree ignores this setting.
  const signs = (await git.ask(['config', '--bool', 'commit.gpgSign'])) === 'true';
  const input = `${draft.message}\n`;
  const { exitCode, stdout, stderr } = await git.attempt(commitTreeArguments(draft, signs), { input });
  if (exitCode === 0) return stdout.trim();
  const hasIdentity = (await git.attempt(['var', 'GIT_COMMITTER_IDENT'])).exitCode === 0;
  throw hasIdentity
    ? new SpinneyError(
        'git-failed',
        `git could not make a ${signs ? 'signed ' : ''}commit, so nothing was changed.`,
        signs ? SIGNING_HINT : 'Put right what git reports, then try again.',
        nonEmptyLines(stderr),
      )
    : new SpinneyError(
        'no-identity',
        'git does not know who you are, so it cannot commit this work.',
        'Set user.name and user.email with "git config --global", then try again.',
      );
}

/** So that the same commits always give the same stand-in. It is late, since git expects no commit before its parents. */
const TIMELESS = { GIT_AUTHOR_DATE: '@4000000000 +0000', GIT_COMMITTER_DATE: '@4000000000 +0000' };

/** A commit that never lands. Git 2.38 takes no merge base but from history, so this is how we choose one. */
export function standIn(git: Git, treeOfCommit: string, parents: string[]): Promise<string> {
  const args = commitTreeArguments({ tree: `${treeOfCommit}^{tree}`, parents: [...new Set(parents)] }, false);
  return git.with({ ...BOOKKEEPING, ...TIMELESS }).run(args, { input: 'Stand-in\n' });
}

/** Merges what `theirs` has changed since `base` into `ours`, whatever their histories are. */
export async function mergeFrom(git: Git, base: string, ours: string, theirs: string): Promise<MergedTree> {
  const root = await standIn(git, base, []);
  return mergeTrees(git, ...(await Promise.all([standIn(git, ours, [root]), standIn(git, theirs, [root])])));
}
