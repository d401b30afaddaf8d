import { difference, union } from 'es-toolkit';
import { reportOf } from '../../base/errors.ts';
import { Queue } from '../../base/queue.ts';
import { unmergedPaths } from '../../git/snapshot/changes.ts';
import { parentAmong } from '../children/parent.ts';
import { unrelated } from '../merge/preconditions.ts';
import type { Repository } from '../repository.ts';
import { TemporaryStore } from '../review/temporary-store.ts';
import type { Worktree } from '../store/records.ts';
import { type Candidate, CandidateReader, type ChangedPaths, versionAt } from './candidate.ts';
import { Memo } from './memo.ts';
import { type Side, type TargetVerdict, TrialMerges } from './trial-merges.ts';

type Subject = Pick<Candidate, 'worktree' | 'snapshot'>;

/** What would happen to one worktree's work. */
export interface WorktreeForecast {
  worktree: Worktree;
  /** The files in conflict with its target. */
  withTarget: string[];
  /** The same for each other worktree, by id. */
  withOthers: Map<string, string[]>;
  /** Why that may not be all. */
  problem?: string;
}

/** All that is remembered of one worktree, so that it goes when the worktree does. */
class WorktreeCache {
  readonly reader = new CandidateReader();
  readonly target = new Memo<TargetVerdict>();
  readonly pairs = new Memo<string[]>();
}

interface Entry {
  candidate: Candidate;
  cache: WorktreeCache;
  forecast: WorktreeForecast;
}

/**
 * Says which worktrees would conflict with their target and with each other. A merge is tried only where their
 * changed paths meet, and again only when a file at which they meet has changed.
 */
export class Forecaster {
  private readonly caches = new Map<Worktree, WorktreeCache>();
  private readonly runs = new Queue();
  private trials?: Promise<TrialMerges>;
  private resolves?: boolean;

  constructor(private readonly repository: Repository) {}

  /** A forecast for each subject that has work and a target. What goes wrong with one is part of its forecast. */
  forecast(subjects: Subject[]): Promise<WorktreeForecast[]> {
    return this.runs.run(async () => {
      await this.followSetting();
      // A weak map would not do, since the journal holds on to a removed worktree's record.
      for (const gone of difference([...this.caches.keys()], this.repository.store.worktrees)) this.caches.delete(gone);
      const all = subjects.map(async (subject) => {
        const forecast: WorktreeForecast = { worktree: subject.worktree, withTarget: [], withOthers: new Map() };
        return { forecast, entry: await this.entryOf(subject, forecast, subjects).catch(noteProblem(forecast)) };
      });
      const results = await Promise.all(all);
      const entries = results.flatMap(({ entry }) => entry ?? []);
      const forecasts = results.flatMap(({ forecast, entry }) => (entry || forecast.problem ? [forecast] : []));
      const comparisons = entries.flatMap((entry, at) =>
        entries
          .slice(0, at)
          .map((earlier) => this.compare(earlier, entry).catch(noteProblem(earlier.forecast, entry.forecast))),
      );
      await Promise.all(comparisons);
      await this.tidy(forecasts);
      return forecasts;
    });
  }

  /** What is remembered holds only while `resolveConflicts` stays as it was. Unreadable settings change nothing. */
  private async followSetting(): Promise<void> {
    const resolves = await this.repository.resolving.isOn().catch(() => this.resolves);
    if (resolves === this.resolves) return;
    this.resolves = resolves;
    this.caches.clear();
    await this.endTrials();
  }

  /** Fills in how it would fare against its target. Undefined if it has no work or no target. */
  private async entryOf(subject: Subject, forecast: WorktreeForecast, all: Subject[]): Promise<Entry | undefined> {
    const { worktree, snapshot } = subject;
    const { target, history } = snapshot;
    if (!target) return undefined;
    if (!history.base) throw unrelated(worktree, target);
    const cache = this.caches.get(worktree) ?? new WorktreeCache();
    this.caches.set(worktree, cache);
    // What a child inherited never lands with it.
    const start = worktree.inherited ? history.base : target.now;
    const candidate = await cache.reader.read(this.repository.git, worktree, snapshot, start);
    const { own, landing, missed, tip } = candidate;
    if (own.paths.size === 0) return undefined;
    forecast.problem = target.trouble;
    // A merge or rebase that it has begun and not resolved cannot land either.
    forecast.withTarget = [...unmergedPaths(snapshot.changes), ...candidate.marked];
    if (worktree.inherited)
      forecast.withTarget = union(forecast.withTarget, await this.againstParent(candidate, cache, all, target.commit));
    if (!landing.meets(missed)) return { candidate, cache, forecast };

    const side = await sideOf(candidate, landing, missed);
    const basis = [tip, history.base, forecast.withTarget, side.version];
    const verdict = await cache.target.get('', basis, () => this.attempt((trials) => trials.againstTarget(side)));
    forecast.withTarget = union(forecast.withTarget, verdict.conflicts);
    const renamed = verdict.changes.filter((path) => !landing.paths.has(path) && missed.touches(path));
    return { candidate: { ...candidate, own: own.with(renamed), landing: landing.with(renamed) }, cache, forecast };
  }

  /** A child's work goes to its parent's files as they are, or without a parent to its target. */
  private async againstParent(child: Candidate, cache: WorktreeCache, all: Subject[], tip: string): Promise<string[]> {
    const worktree = parentAmong(this.repository.store.worktrees, child.worktree);
    const parent = all.find((subject) => subject.worktree === worktree);
    const side = await sideOf(child, child.own, child.own);
    const other = parent ? await sideOf({ ...child, ...parent }, child.own, child.own) : tip;
    const basis = [child.tip, side.version, typeof other === 'string' ? other : other.version];
    return cache.pairs.get('', basis, () => this.attempt((trials) => trials.ownWorkInto(side, other)));
  }

  private async compare(first: Entry, second: Entry): Promise<void> {
    const [one, other] = [first.candidate, second.candidate];
    if (one.worktree.target !== other.worktree.target) return;
    // What both took from the target's remote branch is no cause for conflict.
    const part = one.snapshot.history.base === other.snapshot.history.base ? 'own' : 'landing';
    if (!one[part].meets(other[part])) return;

    const canLand = first.forecast.withTarget.length + second.forecast.withTarget.length === 0;
    const sides = await Promise.all([sideOf(one, one[part], other[part]), sideOf(other, other[part], one[part])]);
    const versions = sides.map(({ version }) => version);
    const trial = async (trials: TrialMerges): Promise<string[]> => {
      const [child, rival] = other.worktree.inherited ? [sides[1], sides[0]] : sides;
      if (!child.worktree.inherited) return canLand ? trials.inTurn(...sides) : trials.directly(...sides);
      return (await trials.ownWorkInto(child, rival)).filter((path) => rival.own.touches(path));
    };
    const basis = [one.tip, other.tip, one.snapshot.history.base, other.snapshot.history.base, canLand, versions];
    const files = await first.cache.pairs.get(other.worktree.id, basis, () => this.attempt(trial));
    if (files.length === 0) return;
    first.forecast.withOthers.set(other.worktree.id, files);
    second.forecast.withOthers.set(one.worktree.id, files);
  }

  private async attempt<T>(trial: (trials: TrialMerges) => Promise<T>): Promise<T> {
    const resolving = { ...this.repository.resolving, isOn: async () => this.resolves === true };
    this.trials ??= TemporaryStore.create(this.repository).then(
      (store) => new TrialMerges({ ...this.repository, resolving }, store),
    );
    return trial(await this.trials);
  }

  /** Verdicts outlive the store. After a failure it goes too, in case `git gc` took an object that it relied on. */
  private async tidy(forecasts: WorktreeForecast[]): Promise<void> {
    const trials = await this.trials?.catch(() => undefined);
    if (trials && !forecasts.some(({ problem }) => problem) && !(await trials.isFull())) return;
    await this.endTrials();
  }

  private async endTrials(): Promise<void> {
    const { trials } = this;
    this.trials = undefined;
    await trials?.then((each) => each.end()).catch(() => {});
  }
}

async function sideOf(candidate: Candidate, ours: ChangedPaths, theirs: ChangedPaths): Promise<Side> {
  return { ...candidate, version: await versionAt(candidate, ours.sharedWith(theirs)) };
}

function noteProblem(...forecasts: WorktreeForecast[]): (error: unknown) => undefined {
  return (error) => {
    const { message, details } = reportOf(error);
    for (const forecast of forecasts) forecast.problem = details?.at(-1) ?? message;
    return undefined;
  };
}

/**
 * First as many as can land without a conflict, chosen by taking each time the one that stands in the way of the
 * fewest. Then the rest. Work that merges into another worktree's branch goes before that branch does.
 */
export function landingOrder(forecasts: WorktreeForecast[]): WorktreeForecast[] {
  const clean: WorktreeForecast[] = [];
  let open = forecasts.filter(({ withTarget }) => withTarget.length === 0);
  while (open.length > 0) {
    const rivals = open.map(({ withOthers }) => open.filter(({ worktree }) => withOthers.has(worktree.id)).length);
    const next = open[rivals.indexOf(Math.min(...rivals))] as WorktreeForecast;
    clean.push(next);
    open = open.filter((other) => other !== next && !next.withOthers.has(other.worktree.id));
  }
  const depthOf = (forecast: WorktreeForecast): number => {
    const chain = new Set([forecast]);
    // A Set's iterator also visits what is added meanwhile, and a cycle adds nothing.
    for (const { worktree } of chain)
      chain.add(forecasts.find((o) => o.worktree.branch === worktree.target) ?? forecast);
    return chain.size;
  };
  return union(clean, forecasts).sort((one, other) => depthOf(other) - depthOf(one));
}
