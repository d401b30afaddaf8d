import { SpinneyError } from '../../base/errors.ts';
import { nonEmptyLines, plural } from '../../base/text.ts';
import { countCommits } from '../../git/commits.ts';
import type { Git } from '../../git/git.ts';
import { branchOf, branchRef } from '../../git/refs.ts';
import { Remotes } from '../../git/remotes.ts';
import { commitsOf, projectTarget, tipsOf } from '../../git/target.ts';
import type { Worktree } from '../store/records.ts';

export interface StartPoint extends Pick<Worktree, 'bases' | 'localWas' | 'targetRemote'> {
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
  /** The worktree gets this branch, and none of its own. `tip` is where that stands now, if it exists here. */
  branch?: { name: string; tip?: string };
  /** What its record keeps of where it came from. */
  origin?: Pick<Worktree, 'pushesTo' | 'shared' | 'fromFork' | 'issue' | 'pullRequest' | 'copiedWork'>;
}

type Distance = Record<'ahead' | 'behind', number>;

export async function distance(git: Git, commit: string, other: string): Promise<Distance> {
  const counts = await git.run(['rev-list', '--left-right', '--count', `${commit}...${other}`, '--']);
  const [ahead = 0, behind = 0] = counts.split('\t').map(Number);
  return { ahead, behind };
}

export function describeLead({ ahead, behind }: Distance, other: string): string {
  return `${plural(ahead, 'commit')} ahead of ${other}${behind > 0 ? ` and ${behind} behind` : ''}`;
}

/** The target's remote branch, unless the local one has commits of its own, such as work just merged. */
async function fromTarget(git: Git, target: string | null): Promise<StartPoint | undefined> {
  const { local, remote } = await tipsOf(git, target);
  const at = (commit: string, source: string, difference?: string): StartPoint => {
    return { commit, target, source, difference, bases: [commit], localWas: local };
  };
  if (!remote) return local && target ? at(local, target) : undefined;
  if (!local || local === remote.commit) return at(remote.commit, remote.name);
  const { ahead, behind } = await distance(git, local, remote.commit);
  if (ahead === 0) return at(remote.commit, remote.name, `${plural(behind, 'commit')} ahead of ${target}`);
  return at(local, target ?? '', describeLead({ ahead, behind }, remote.name));
}

/** What a commit shares with a target. Any other commits that the user starts from are a part of the session's work. */
export async function basesOf(git: Git, commit: string, targetCommits: string[]): Promise<string[]> {
  if (targetCommits.length === 0 || targetCommits.includes(commit)) return [commit];
  return nonEmptyLines((await git.ask(['merge-base', '--all', commit, ...targetCommits])) ?? '');
}

/** The full name of what the user means: a branch first, then as git reads it, then a branch on a remote alone. */
async function resolveRevision(git: Git, revision: string): Promise<{ commit: string; ref: string }> {
  const asBranch = await git.commitOf(branchRef(revision));
  const commit = asBranch ?? (revision.startsWith('-') ? undefined : await git.commitOf(revision));
  const name = asBranch ? branchRef(revision) : revision;
  if (commit) return { commit, ref: await git.run(['rev-parse', '--verify', '--symbolic-full-name', name]) };
  const { remote } = await tipsOf(git, revision);
  if (remote) return { commit: remote.commit, ref: `refs/remotes/${remote.name}` };
  throw new SpinneyError(
    'unknown-ref',
    `There is no branch, tag or commit "${revision}".`,
    'List the branches with "git branch --all". For a new remote branch, add --fetch.',
  );
}

/** All of the commit's history that the target lacks counts as the session's work. */
export async function againstTarget(
  git: Git,
  commit: string,
  target: string | null,
  targetRemote?: string,
): Promise<Omit<StartPoint, 'source'>> {
  const tips = await tipsOf(git, target, targetRemote);
  const bases = await basesOf(git, commit, commitsOf(tips));
  return { commit, target, isExact: true, bases, localWas: tips.local, targetRemote };
}

async function fromRevision(git: Git, revision: string, fallback: string | null): Promise<StartPoint> {
  const { commit, ref } = await resolveRevision(git, revision);
  const remoteName = /^refs\/remotes\/(.+)$/.exec(ref)?.[1];
  const { remote: targetRemote, branch: remoteBranch } =
    (remoteName && (await Remotes.read(git)).split(remoteName)) || {};
  const target = branchOf(ref) ?? remoteBranch ?? fallback;
  const remote = branchOf(ref) ? (await tipsOf(git, target)).remote : undefined;
  const behind = remote && remote.commit !== commit ? await countCommits(git, `${commit}..${remote.commit}`) : 0;
  const difference = behind > 0 ? `${plural(behind, 'commit')} behind ${remote?.name}` : undefined;
  return { ...(await againstTarget(git, commit, target, targetRemote)), source: revision, difference };
}

export async function chooseStartPoint(git: Git, setting?: string, from?: string): Promise<StartPoint> {
  const target = await projectTarget(git, setting);
  if (from !== undefined) return fromRevision(git, from, target);
  const start = await fromTarget(git, target);
  if (start) return start;
  if (setting) {
    const message = `The "target" setting names "${setting}", and there is no such branch.`;
    throw new SpinneyError('unknown-ref', message, 'Create or fetch that branch, or correct the setting.');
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
  const kinds = ['refs/heads', 'refs/remotes', 'refs/tags'];
  const rows = await git.rows(['for-each-ref', '--sort=-creatordate', format, ...kinds], '\0');
  const refs = rows.filter(([, symref]) => !symref);
  return [...new Map(refs.map(([name = '', , subject = '']) => [name, { name, subject }])).values()];
}
