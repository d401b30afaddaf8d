import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { reportOf } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Queue } from '../../base/queue.ts';
import { StateFile } from '../../base/state-file.ts';
import type { Git } from '../../git/git.ts';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Cause } from '../../protocol/methods/checkpoints.ts';
import { collectedByChild, restoreCollections } from '../children/collect.ts';
import type { Repository } from '../repository.ts';
import { adminDir, requireHealthy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { type Checkpoint, type List, listFormat, manifestsOf, removeFrom, type TurnStart } from './list.ts';
import { holdsSameOwnFiles, holdsSameWork, leftOutOf, type Manifest } from './manifest.ts';
import { type KnownBlobs, stampsOf } from './read/file-reader.ts';
import { ManifestReader, type Reading } from './read/manifest-reader.ts';
import { asTurnBegan, SIGNS_OF_HEAD } from './read/turn-start.ts';
import { Storage } from './storage.ts';
import { applyManifest } from './write/apply.ts';
import { requireIndexFree } from './write/git-state.ts';
import { pathsAtRisk, requireSaved } from './write/in-the-way.ts';

const MAX_NAMED_LEFT_OUT = 20;
/** Git slows down with many packs. */
const MAX_PACKS = 50;

/** The start or the end of a turn. */
export interface TurnMark {
  /** By this, a mark that a dead server has recorded is known. */
  id: string;
  session: string;
  phase: 'begin' | 'end';
  /** The turn can have changed nothing before this. */
  sinceMs: number;
  prompt: string | null;
  place?: unknown;
  /** The files were saved just before its prompt was given. */
  isJustSaved?: boolean;
  /** An end that no program has reported. It counts only if the turn is still open. */
  isOnlyIfOpen?: boolean;
}

export interface Occasion {
  cause: Cause;
  /** No program there reports its turns, so each change counts as one. */
  isTurnless?: boolean;
}

/** One worktree's checkpoints. Its changes take turns, and only `returnTo` changes the worktree or takes a git lock. */
export class Timeline {
  private readonly jobs = new Queue();
  private readonly reader = new ManifestReader();
  /** Their blobs are in the current checkpoint. */
  private known: KnownBlobs = new Map();
  /** When each turn began whose start is still waiting to be recorded, the earliest first. */
  private readonly beginnings = new Map<string, number>();

  private constructor(
    private readonly repository: Repository,
    readonly worktree: Worktree,
    readonly storage: Storage,
    private readonly file: StateFile<List>,
    private readonly onGrowth: () => void,
  ) {}

  static async open(repository: Repository, worktree: Worktree, onGrowth: () => void): Promise<Timeline> {
    const storage = new Storage(repository, worktree);
    return new Timeline(
      repository,
      worktree,
      storage,
      await StateFile.open(join(storage.folder, 'list.json'), listFormat),
      onGrowth,
    );
  }

  get list(): List {
    return this.file.data;
  }

  get current(): Checkpoint | undefined {
    return this.find(this.list.current);
  }

  find(id: string | undefined): Checkpoint | undefined {
    return this.list.checkpoints.find((each) => each.id === id);
  }

  /** Returns the current checkpoint if nothing has changed since. */
  take(occasion: Occasion): Promise<{ checkpoint: Checkpoint; isNew: boolean }> {
    return this.change(async (git) => {
      const { current } = this;
      const checkpoint = await this.record(git, await this.read(git), occasion);
      return { checkpoint, isNew: checkpoint !== current };
    });
  }

  /** For a worktree that has only just been checked out, and given its links and copies. It need not ask git. */
  takeUntouched(): Promise<Checkpoint> {
    return this.change(async (git) => {
      const reading = await this.reader.read(this.repository, this.worktree, git, {
        known: this.known,
        isUntouched: true,
      });
      return this.record(git, reading, { cause: 'start' });
    });
  }

  /** Records the start or the end of a turn. */
  async mark(mark: TurnMark): Promise<void> {
    const { list } = this;
    const { id, session, phase, sinceMs } = mark;
    const findOpen = (): TurnStart | undefined => list.open.find((each) => each.session === session);
    if (phase === 'begin') this.beginnings.set(id, sinceMs);
    try {
      await this.change(async (git) => {
        const open = findOpen();
        if (list.lastMarks[session] === id || (mark.isOnlyIfOpen && !open)) return;
        // One that is still open at the next start had an end that could not be saved.
        if (open || phase === 'end') await this.endTurn(git, phase === 'end' ? mark : { ...mark, prompt: null }, open);
        list.open = list.open.filter((each) => each !== open);
        if (phase === 'begin') list.open.push(await this.beginTurn(git, mark));
        list.lastMarks[session] = id;
      });
    } catch (error) {
      // Or a rewind would take the turn before for the last one.
      if (this.current && !findOpen() && list.lastMarks[session] !== id && !mark.isOnlyIfOpen)
        list.open.push(this.startOfTurn(mark, this.current));
      throw error;
    } finally {
      this.beginnings.delete(id);
    }
  }

  /** It changes with git's state, and with the ignored files of the current checkpoint, neither of which a watcher sees. */
  async stamps(): Promise<string> {
    const { worktree } = this;
    const manifest = await this.currentManifest();
    const gitDirs = ['', ...(manifest?.submodules.map(({ gitDir }) => gitDir) ?? [])];
    const ofGit = gitDirs.flatMap((gitDir) => ['index', ...SIGNS_OF_HEAD].map((name) => join(gitDir, name)));
    const inGit = await stampsOf(adminDir(this.repository.project, worktree), ofGit);
    const ofFiles = await stampsOf(worktree.path, pathsOf(manifest?.files ?? []));
    return createHash('sha1')
      .update(JSON.stringify([inGit, ofFiles]))
      .digest('hex');
  }

  /** How the worktree is now, with objects that `git` can read for as long as its store lasts. Nothing is saved. */
  async readNow(git: Git): Promise<Manifest> {
    return (await this.jobs.run(() => this.read(git))).manifest;
  }

  /**
   * Saves the worktree, and makes it as a checkpoint has it. `beforeChange` is given the checkpoint that was saved, once
   * nothing can refuse any more. `leftOut` is what had to stay as it is.
   */
  returnTo(
    target: Checkpoint,
    occasion: Occasion,
    beforeChange?: (saved: Checkpoint) => Promise<void>,
  ): Promise<{ saved: Checkpoint; leftOut: LeftOut[] }> {
    const { repository, worktree, storage } = this;
    return this.jobs.run(() =>
      storage.withObjects(async (store) => {
        const { git } = store;
        const to = await storage.load(target.manifest);
        await storage.bringBack(git, to);
        await requireIndexFree(repository, worktree);
        const usual = await this.read(git);
        const atRisk = await pathsAtRisk(git, usual.manifest, to);
        const reading = atRisk.length > 0 ? await this.read(git, atRisk) : usual;
        requireSaved(worktree, reading.manifest, atRisk);
        const saved = await this.record(git, reading, occasion);
        await this.file.save();
        await storage.keepLargeFiles(git, reading.manifest, to);
        await beforeChange?.(saved);
        const leftOut = await applyManifest(repository, worktree, store, { from: reading.manifest, to });
        await restoreCollections(repository, worktree, target.collected);
        this.known = new Map();
        this.list.current = target.id;
        await this.file.save();
        return { saved, leftOut };
      }),
    );
  }

  /** Changes the list alone. */
  update(change: (list: List) => void): Promise<void> {
    return this.jobs.run(async () => {
      change(this.list);
      await this.file.save();
    });
  }

  /** Deletes the checkpoints that `choose` picks, and frees their space. Returns how many went. */
  thin(choose: (list: List) => Checkpoint[]): Promise<number> {
    return this.jobs.run(async () => {
      const going = choose(this.list);
      if (going.length === 0 && (await this.storage.countPacks()) <= MAX_PACKS) return 0;
      removeFrom(this.list, going);
      await this.file.save();
      await this.storage.compact(manifestsOf(this.list.checkpoints));
      this.known = new Map();
      return going.length;
    });
  }

  private change<T>(job: (git: Git) => Promise<T>): Promise<T> {
    return this.jobs.run(async () => {
      // Before its folder is made, since the worktree may be gone for good.
      await requireHealthy(this.repository.project, this.worktree);
      const result = await this.storage.withObjects(({ git }) => job(git));
      await this.file.save();
      return result;
    });
  }

  private async currentManifest(): Promise<Manifest | undefined> {
    // If it is damaged, the next checkpoint saves everything afresh.
    return this.current && this.storage.load(this.current.manifest).catch(() => undefined);
  }

  /** If a turn has begun meanwhile, this is how the worktree was before that. */
  private async read(git: Git, needed?: string[]): Promise<Reading> {
    const { repository, worktree } = this;
    const last = await this.currentManifest();
    const read = (): Promise<Reading> =>
      this.reader.read(repository, worktree, git, { known: this.known, needed, last });
    // Git fails if the agent turns a file into a folder under it.
    const reading = await read().catch((error: unknown) =>
      reportOf(error).code === 'git-failed' ? read() : Promise.reject(error),
    );
    const [sinceMs = Infinity] = this.beginnings.values();
    if (!last || reading.listedAtMs < sinceMs) return reading;
    const manifest = await asTurnBegan(repository, worktree, { last, now: reading.manifest }, sinceMs);
    return { ...reading, manifest, known: new Map() };
  }

  private async beginTurn(git: Git, mark: TurnMark): Promise<TurnStart> {
    const saved = mark.isJustSaved ? this.current : undefined;
    return this.startOfTurn(mark, saved ?? (await this.record(git, await this.read(git), { cause: 'change' })));
  }

  /** Without `open`, no server has seen the turn begin. */
  private async endTurn(git: Git, mark: TurnMark, open?: TurnStart): Promise<void> {
    const reading = await this.read(git);
    const before = this.find(open?.before) ?? this.current ?? (await this.record(git, reading, { cause: 'start' }));
    const start = open ?? this.startOfTurn(mark, before);
    const turn = { turn: start.turn, start: { ...start, prompt: mark.prompt ?? start.prompt }, place: mark.place };
    await this.record(git, reading, { cause: 'turn' }, { ...turn, from: before.manifest });
  }

  private startOfTurn({ session, phase, prompt, sinceMs, place }: TurnMark, before: Checkpoint): TurnStart {
    const time = new Date(sinceMs).toISOString();
    const placeBefore = phase === 'begin' ? place : undefined;
    return { turn: ++this.list.lastTurn, session, prompt, time, before: before.id, placeBefore };
  }

  /** Of a checkpoint that ends no turn which a program has reported. */
  private numberFor({ isTurnless }: Occasion): number | null {
    const { list } = this;
    if (!this.current) return 0;
    const hasHadTurns = list.open.length > 0 || list.checkpoints.some(({ start }) => start);
    return isTurnless && !hasHadTurns ? ++list.lastTurn : null;
  }

  /** Adds a checkpoint, unless nothing has changed. The end of a `turn` is always added, though it takes no space. */
  private async record(
    git: Git,
    { manifest, known }: Reading,
    occasion: Occasion,
    turn?: Partial<Checkpoint>,
  ): Promise<Checkpoint> {
    const { list, current } = this;
    const last = await this.currentManifest();
    const isReturning = occasion.cause === 'rewind' || occasion.cause === 'undo';
    const same = last && (isReturning ? holdsSameOwnFiles : holdsSameWork)(last, manifest) ? current : undefined;
    const id = same?.manifest ?? (await this.storage.save(git, manifest, last));
    this.known = same && isReturning ? new Map() : known;
    if (same && !turn) return same;
    const checkpoint: Checkpoint = {
      id: newId(),
      time: new Date().toISOString(),
      cause: current ? occasion.cause : 'start',
      turn: turn?.turn ?? this.numberFor(occasion),
      manifest: id,
      from: current?.manifest ?? id,
      parent: current?.id ?? null,
      collected: collectedByChild(this.repository, this.worktree),
      leftOut: leftOutOf(manifest).slice(0, MAX_NAMED_LEFT_OUT),
      ...turn,
    };
    list.checkpoints.push(checkpoint);
    list.current = checkpoint.id;
    if (!same) this.onGrowth();
    return checkpoint;
  }
}
