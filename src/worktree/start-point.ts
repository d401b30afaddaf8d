import { SpinneyError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Git } from '../git/git.ts';
import { branchOf, branchRef, currentBranch, tipsOf } from '../git/refs.ts';

const ORIGIN_HEAD = 'refs/remotes/origin/HEAD';

export interface StartPoint {
  commit: string;
  target: string | null;
  /** Where the commit came from, for the user. */
  source: string;
  /** How it differs from the other of the target's two branches. */
  difference?: string;
  /** The user named it, so no other will do. */
  isExact?: boolean;
  /** For a child: the commits whose history is its parent's work. */
  inherited?: string[];
}

/** Where work merges, unless it started from another branch. */
export async function projectTarget(git: Git, setting?: string): Promise<string | null> {
  if (setting !== undefined) return setting;
  // This leaves out an origin/HEAD that dangles, as it does after the remote renames its default branch.
  const format = '--format=%(HEAD)%00%(refname)%00%(symref)';
  const rows = (await git.lines(['for-each-ref', format, 'refs/heads', ORIGIN_HEAD])).map((row) => row.split('\0'));
  const remote = rows.find(([, ref]) => ref === ORIGIN_HEAD)?.[2];
  if (remote) return remote.replace('refs/remotes/origin/', '');
  // It also leaves out a branch with no commits.
  return branchOf(rows.find(([mark]) => mark === '*')?.[1]) ?? currentBranch(git);
}

/** The target's remote branch, unless the local one has commits of its own, such as work just merged. */
async function fromTarget(git: Git, target: string | null): Promise<StartPoint | undefined> {
  const { local, remote } = await tipsOf(git, target);
  if (!remote) return local && target ? { commit: local, target, source: target } : undefined;
  if (!local || local === remote.commit) return { commit: remote.commit, target, source: remote.name };
  const counts = await git.run(['rev-list', '--left-right', '--count', `${local}...${remote.commit}`, '--']);
  const [ahead = 0, behind = 0] = counts.split('\t').map(Number);
  if (ahead === 0)
    return {
      commit: remote.commit,
      target,
      source: remote.name,
      difference: `${plural(behind, 'commit')} ahead of ${target}`,
    };
  const difference = `${plural(ahead, 'commit')} ahead of ${remote.name}${behind > 0 ? ` and ${behind} behind` : ''}`;
  return { commit: local, target, source: target ?? '', difference };
}

async function fromRevision(git: Git, revision: string, fallback: string | null): Promise<StartPoint> {
  const asBranch = await git.commitOf(branchRef(revision));
  const commit = asBranch ?? (await git.commitOf(revision));
  if (!commit || revision.startsWith('-')) {
    throw new SpinneyError(
      'unknown-ref',
      `There is no branch, tag or commit "${revision}".`,
      'List the branches with "git branch --all". A new remote branch needs "git fetch" first.',
    );
  }
  const ref = await git.run([
    'rev-parse',
    '--verify',
    '--symbolic-full-name',
    asBranch ? branchRef(revision) : revision,
  ]);
  const remoteBranch = /^refs\/remotes\/[^/]+\/(.+)$/.exec(ref)?.[1];
  return { commit, target: branchOf(ref) ?? remoteBranch ?? fallback, source: revision, isExact: true };
}

export async function chooseStartPoint(git: Git, setting?: string, from?: string): Promise<StartPoint> {
  const target = await projectTarget(git, setting);
  if (from !== undefined) return fromRevision(git, from, target);
  const start = await fromTarget(git, target);
  if (start) return start;
  if (setting) {
    throw new SpinneyError(
      'unknown-ref',
      `The "target" setting names "${setting}", and there is no such branch.`,
      'Create or fetch that branch, or correct the setting.',
    );
  }
  const head = await git.commitOf('HEAD');
  if (head) return { commit: head, target, source: 'HEAD' };
  throw new SpinneyError(
    'no-commits',
    `The branch ${target} has no commits yet, and a worktree starts from one.`,
    'Commit something first, or start from another branch with --from.',
  );
}

export async function listStartPoints(git: Git): Promise<{ name: string; subject: string }[]> {
  const format = '--format=%(refname:strip=2)%00%(symref)%00%(subject)';
  const rows = await git.lines([
    'for-each-ref',
    '--sort=-creatordate',
    format,
    'refs/heads',
    'refs/remotes',
    'refs/tags',
  ]);
  const refs = rows.map((row) => row.split('\0')).filter(([, symref]) => !symref);
  return [...new Map(refs.map(([name = '', , subject = '']) => [name, { name, subject }])).values()];
}
