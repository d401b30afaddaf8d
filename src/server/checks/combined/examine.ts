import { mapAsync, memoize, sortBy } from 'es-toolkit';
import type { ErrorReport } from '../../../base/errors.ts';
import { listed } from '../../../base/text.ts';
import type { Target } from '../../../git/target.ts';
import type { Cause } from '../../../protocol/methods/checks.ts';
import { commitManifest, type Stage } from '../../../worktree/checkpoints/past-work.ts';
import type { Repository } from '../../../worktree/repository.ts';
import { type Outcome, withMergedFailure } from '../check-runner.ts';
import { combine, leftOutWith, type Member } from './combine.ts';
import { failingSince, smallestFailing } from './narrow.ts';
import { completed, withBases } from './stacks.ts';
import type { Trials } from './trials.ts';

const MAX_NAMED = 4;

/** A failure that has repeated. It has no causes if the target fails by itself. */
export interface Found {
  target: string;
  outcome: Outcome;
  causes: Cause[];
  blamed: Cause | null;
  /** The commits between which the others' work lies, if the blamed session does not fail alone. */
  otherSide?: [from: string, to: string];
}

export interface Examiner {
  repository: Repository;
  trials: Trials;
  onFailure(found: Found): Promise<void>;
}

function namesOf(members: Member[]): string {
  return members.length > MAX_NAMED ? `${members.length} sessions` : listed(members.map(({ checked }) => checked.name));
}

/** Zero for a change by hand, whose time may not even be known. */
function turnTimeOf({ turn, time }: Stage): number {
  return turn === null ? 0 : Date.parse(time);
}

function leaveOut({ checked }: Member, error: ErrorReport): void {
  Object.assign(checked, { state: 'left-out', error });
}

function removedMeanwhile(name: string): ErrorReport {
  const hint = 'Find it with "spinney history".';
  return { code: 'unknown-session', message: `${name} was merged or discarded during the check.`, hint };
}

/** Checks the sessions of one target together. It sets aside whichever is to blame, until the rest pass. */
export class Examination {
  constructor(
    private readonly examiner: Examiner,
    private readonly target: Target,
    private members: Member[],
  ) {}

  async run(): Promise<void> {
    for (let isOver = false; !isOver; ) {
      this.examiner.repository.signal?.throwIfAborted();
      this.members = this.members.filter((member) => this.isStillIn(member));
      if (this.members.length === 0) return;
      // Git fails in many ways when a worktree is taken from under it.
      isOver = await this.round().catch((error: unknown) => (this.hasLostAny ? false : Promise.reject(error)));
    }
  }

  private isGone({ worktree }: Member): boolean {
    return this.examiner.repository.store.find(worktree.id) !== worktree;
  }

  private get hasLostAny(): boolean {
    return !this.examiner.repository.signal?.aborted && this.members.some((member) => this.isGone(member));
  }

  /** If it is not, its line says why. */
  private isStillIn(member: Member): boolean {
    const isOut = (each: Member): boolean => ['failed', 'left-out'].includes(each.checked.state);
    if (isOut(member)) return false;
    const missing = withBases(member, this.members).find(isOut);
    if (this.isGone(member)) leaveOut(member, removedMeanwhile(member.checked.name));
    else if (missing) leaveOut(member, leftOutWith(member, missing.checked));
    return !isOut(member);
  }

  /** Returns whether there is no more to find. */
  private async round(): Promise<boolean> {
    const { repository, trials, onFailure } = this.examiner;
    const { target } = this;
    const { commit, layers, leftOut } = await combine(repository, target, this.members);
    if (this.hasLostAny) return false;
    for (const [member, error] of leftOut) leaveOut(member, error);
    this.members = [...layers.keys()];
    for (const [{ checked }, { built }] of layers) checked.resolved = built?.resolved;
    const adding = this.members.filter((member) => layers.get(member)?.built);
    const outcome = adding.length > 0 && (await trials.repeatedFailure(commit, `checking ${namesOf(adding)}`));
    if (this.hasLostAny) return false;
    if (!outcome) {
      for (const { checked } of this.members)
        if (checked.state !== 'empty') checked.state = adding.length > 0 ? 'passed' : 'empty';
      return true;
    }
    const own = await trials.repeatedFailure(target.commit, `checking ${target.name} by itself`);
    if (own)
      await onFailure({ target: target.name, outcome: withMergedFailure(own, outcome), causes: [], blamed: null });
    else await this.blame();
    return own !== undefined;
  }

  /** Undefined if they cannot all be merged, which tells nothing of the check. */
  private async commitOf(members: Member[]): Promise<string | undefined> {
    const { commit, leftOut } = await combine(this.examiner.repository, this.target, members);
    return leftOut.size === 0 ? commit : undefined;
  }

  /** Blames no one if the failure that it has narrowed down does not repeat. The next round then knows better. */
  private async blame(): Promise<void> {
    const { trials, onFailure } = this.examiner;
    const build = (some: Member[]): Promise<string | undefined> => this.commitOf(completed(some, this.members));
    const set = await smallestFailing(this.members, async (some) => {
      const commit = await build(some);
      return !!commit && trials.fails(commit, `checking ${namesOf(some)}`);
    });
    const commit = await build(set);
    const outcome = commit && (await trials.repeatedFailure(commit, `checking ${namesOf(set)}`));
    if (!outcome) return;

    const { culprit, traced } = await this.whoCameLast(set);
    const others = set.filter((member) => member !== culprit);
    const theirs = others.length > 0 ? await build(others) : undefined;
    if (this.hasLostAny) return;
    culprit.checked.state = 'failed';
    const causeOf = (member: Member): Cause => {
      const { turn = null, prompt = null } = traced.get(member) ?? {};
      return { session: member.checked.session, name: member.checked.name, turn, prompt };
    };
    const otherSide: Found['otherSide'] = theirs ? [this.target.commit, theirs] : undefined;
    await onFailure({
      target: this.target.name,
      outcome,
      causes: set.map(causeOf),
      blamed: causeOf(culprit),
      otherSide,
    });
  }

  /** Tracing costs runs, so it passes over a member whose every turn came before one that has been found. */
  private async whoCameLast(set: Member[]): Promise<{ culprit: Member; traced: Map<Member, Stage | undefined> }> {
    const suspects = await mapAsync(set, async (member) => {
      const { stages = [] } = (await member.past) ?? {};
      return { member, latestMs: Math.max(0, ...stages.map(turnTimeOf)) };
    });
    const traced = new Map<Member, Stage | undefined>();
    let [culprit, foundMs] = [set.at(-1) as Member, 0];
    for (const { member, latestMs } of sortBy(suspects, ['latestMs']).reverse()) {
      if (latestMs <= foundMs) break;
      // For one who will not wait for the turn, the set is still worth having.
      const since = await this.trace(member, set).catch((error: unknown) =>
        this.examiner.repository.signal?.aborted ? undefined : Promise.reject(error),
      );
      traced.set(member, since);
      if (since && turnTimeOf(since) > foundMs) [culprit, foundMs] = [member, turnTimeOf(since)];
    }
    return { culprit, traced };
  }

  /** Since when a member's work has failed with that of the rest of its set as it is now, if that can be told. */
  private async trace(member: Member, failing: Member[]): Promise<Stage | undefined> {
    const { repository, trials } = this.examiner;
    const { timeline, stages = [] } = (await member.past) ?? {};
    if (!timeline) return undefined;
    const set = completed(failing, this.members);
    /** Undefined for a stage that cannot be tried, because it conflicts or its checkpoint is lost. */
    const commitAt = memoize(async ({ manifest }: Stage): Promise<string | undefined> => {
      if (!manifest) return this.commitOf(set);
      const past = await commitManifest(repository, timeline, manifest).catch(() => undefined);
      if (!past) return undefined;
      const then = { ...member, work: { ...member.work, ...past, isRewritten: false } };
      return this.commitOf(set.map((each) => (each === member ? then : each)));
    });
    const found = `${namesOf(failing)} ${failing.length > 1 ? 'fail together' : 'fails'}`;
    const stepAt = ({ turn }: Stage): string =>
      `${found}; trying ${member.checked.name} ${turn === null ? 'between turns' : `at turn ${turn}`}`;
    for (let usable = stages; ; ) {
      const untried: Stage[] = [];
      const since = await failingSince(usable, async (stage) => {
        const commit = await commitAt(stage);
        if (!commit) untried.push(stage);
        return !!commit && trials.fails(commit, stepAt(stage));
      });
      usable = usable.filter((stage) => !untried.includes(stage));
      if (untried.length > 0) continue;
      const commit = await commitAt(since);
      if (!commit) return undefined;
      if (await trials.repeatedFailure(commit, stepAt(since))) return since;
    }
  }
}
