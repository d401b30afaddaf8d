import { filterAsync } from 'es-toolkit';
import { type ErrorReport, reportOf, SpinneyError } from '../../../base/errors.ts';
import { listed, plural } from '../../../base/text.ts';
import { type Committer, writeInternalCommit } from '../../../git/commits.ts';
import { carryCommits } from '../../../git/submodules.ts';
import type { Target } from '../../../git/target.ts';
import { changedFiles } from '../../../git/trees.ts';
import type { CheckedSession } from '../../../protocol/methods/checks.ts';
import type { Stage } from '../../../worktree/checkpoints/past-work.ts';
import type { Timeline } from '../../../worktree/checkpoints/timeline.ts';
import { type BuildOptions, buildLanding } from '../../../worktree/merge/build-landing.ts';
import type { CommittedWork } from '../../../worktree/merge/commit-work.ts';
import type { Messages } from '../../../worktree/merge/messages.ts';
import { type Layer, stackedOn, topOf } from '../../../worktree/merge/stack.ts';
import type { Repository } from '../../../worktree/repository.ts';
import type { Worktree } from '../../../worktree/store/records.ts';
import { withBases } from './stacks.ts';

/** A session whose work has been read for a check. */
export interface Member {
  /** Its line in the run's result. */
  checked: CheckedSession;
  worktree: Worktree;
  work: CommittedWork;
  /** A check may read the commits, too. */
  messages: Messages;
  /** Its own, as it stood then. */
  target: Target;
  /** What led to `work`, without any turn that has come since. Undefined if its checkpoints cannot be read. */
  past: Promise<{ timeline: Timeline; stages: Stage[] } | undefined>;
}

export interface Combination {
  /** Has the files that the target would have with all of `layers`. */
  commit: string;
  layers: Map<Member, Layer>;
  leftOut: Map<Member, ErrorReport>;
}

/** These commits never land, so they run no hook and need neither an identity nor a signing key. */
export function standIns({ git }: Repository): Committer {
  return (draft) => writeInternalCommit(git, draft);
}

async function layerOn(repository: Repository, target: Target, below: Layer[], member: Member): Promise<Layer> {
  const { project, git } = repository;
  const { worktree, work, messages } = member;
  const order: BuildOptions = {
    worktree,
    work,
    messages,
    target: await stackedOn(git, { worktree, target }, below),
    // Every strategy ends with the same files, and this one with the fewest commits.
    strategy: 'squash',
    commit: standIns(repository),
  };
  const built = await buildLanding(repository, order);
  // A scratch worktree takes unpushed commits from the main checkout's submodules.
  await carryCommits(git.at(worktree.path), git.at(project.root), built?.gitlinks ?? []);
  return { order, built };
}

export function leftOutWith({ checked }: Member, base: Pick<CheckedSession, 'name'>): ErrorReport {
  const message = `${checked.name} builds on ${base.name}, which did not pass, so it was not checked.`;
  return { code: 'base-failed', message, hint: `Put ${base.name} right, then check again.` };
}

/** The builder takes all that is below a session for its target, so this finds out whose work is in the way. */
async function explainConflict(
  repository: Repository,
  target: Target,
  layers: Combination['layers'],
  member: Member,
  files: string[],
): Promise<ErrorReport> {
  const { name } = member.checked;
  const bases = withBases(member, [...layers.keys()]);
  const touches = async ([, { order, built }]: [Member, Layer]): Promise<boolean> =>
    !!built &&
    (await changedFiles(repository.git, order.target.commit, built.after)).some((file) => files.includes(file));
  const isAlone = await layerOn(repository, target, [], member).then(
    () => false,
    () => bases.length === 1,
  );
  const touching = isAlone ? [] : await filterAsync([...layers], touches);
  const rivals = touching.map(([rival]) => rival);
  const names = rivals.length > 0 ? listed(rivals.map(({ checked }) => checked.name)) : target.name;
  const sync = `spinney sync ${name} --ask`;
  return {
    code: 'conflict',
    message: `${name} conflicts with ${names} in ${plural(files.length, 'file')}, so it was not checked.`,
    hint: rivals.every((rival) => bases.includes(rival))
      ? `Have its agent resolve that: ${sync}`
      : `Check it alone with "spinney check ${name}". Or merge ${names} first, then run "${sync}".`,
    details: files,
  };
}

/** Builds what merging these in turn would give, from git objects alone. One that cannot be merged is passed over. */
export async function combine(repository: Repository, target: Target, members: Member[]): Promise<Combination> {
  const { layers, leftOut }: Omit<Combination, 'commit'> = { layers: new Map(), leftOut: new Map() };
  for (const member of members) {
    const missing = withBases(member, members).find((base) => leftOut.has(base));
    if (missing) {
      leftOut.set(member, leftOutWith(member, missing.checked));
      continue;
    }
    try {
      layers.set(member, await layerOn(repository, target, [...layers.values()], member));
    } catch (error) {
      if (!(error instanceof SpinneyError)) throw error;
      const report = reportOf(error);
      const isConflict = report.code === 'conflict';
      leftOut.set(
        member,
        isConflict ? await explainConflict(repository, target, layers, member, report.details ?? []) : report,
      );
    }
  }
  return { commit: [...layers.values()].map(topOf).at(-1) ?? target.commit, layers, leftOut };
}
