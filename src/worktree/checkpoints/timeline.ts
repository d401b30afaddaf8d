import { join } from 'node:path';
import { SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { Queue } from '../../base/queue.ts';
import { StateFile } from '../../base/state-file.ts';
import type { Git } from '../../git/git.ts';
import type { LeftOut } from '../../git/snapshot/left-out.ts';
import { pathsOf } from '../../git/trees.ts';
import type { Cause } from '../../protocol/methods/checkpoints.ts';
import type { Repository } from '../repository.ts';
import { requireHealthy } from '../store/admin-folder.ts';
import type { Worktree } from '../store/records.ts';
import { applyManifest, inTheWayError, unsavedInTheWay } from './apply.ts';
import type { KnownBlobs } from './file-reader.ts';
import { type Checkpoint, type List, listFormat, removeFrom, type TurnStart } from './list.ts';
import { holdsSameWork, leftOutOf, type Manifest } from './manifest.ts';
import { ManifestReader, type Reading } from './manifest-reader.ts';
import { Storage } from './storage.ts';
import { asTurnBegan } from './turn-start.ts';
import { requireIndexFree } from './write-git-state.ts';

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

  /** Records the start or the end of a turn. */
  mark(mark: TurnMark): Promise<void> {
    return this.change(async (git) => {
      const { list } = this;
      const { id, session } = mark;
      if (list.lastMarks[session] === id) return;
      const open = list.open.find((each) => each.session === session);
      const begun = mark.phase === 'begin' ? [await this.beginTurn(git, mark)] : [];
      if (mark.phase === 'end') await this.endTurn(git, mark, open);
      list.open = [...list.open.filter((each) => each !== open), ...begun];
      list.lastMarks[session] = id;
    });
  }

  /** Ends a session's turn, if one is still open once the marks before this have been recorded. */
  async closeTurn(mark: Omit<TurnMark, 'phase'>): Promise<void> {
    const isOpen = async (): Promise<boolean> => this.list.open.some(({ session }) => session === mark.session);
    if (await this.jobs.run(isOpen)) await this.mark({ ...mark, phase: 'end' });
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
        let reading = await this.read(git);
        const needed = pathsOf(await unsavedInTheWay(git, reading.manifest, to));
        if (needed.length > 0) reading = await this.read(git, needed);
        const obstacles = await unsavedInTheWay(git, reading.manifest, to);
        if (obstacles.length > 0) throw inTheWayError(worktree, obstacles);
        const saved = await this.record(git, reading, occasion);
        await this.file.save();
        await beforeChange?.(saved);
        const leftOut = await applyManifest(repository, worktree, store, { from: reading.manifest, to });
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
      await this.storage.compact(this.list.checkpoints.flatMap(({ manifest, from }) => [manifest, from]));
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

  private async read(git: Git, needed?: string[]): Promise<Reading> {
    const options = { known: this.known, needed, last: await this.currentManifest() };
    const read = (): Promise<Reading> => this.reader.read(this.repository, this.worktree, git, options);
    // Git fails if the agent turns a file into a folder under it.
    return read().catch((error: unknown) =>
      error instanceof SpinneyError && error.code === 'git-failed' ? read() : Promise.reject(error),
    );
  }

  private async beginTurn(git: Git, mark: TurnMark): Promise<TurnStart> {
    if (mark.isJustSaved && this.current) return this.startOfTurn(mark, this.current);
    const [last, { manifest: now }] = [await this.currentManifest(), await this.read(git)];
    const manifest = last ? await asTurnBegan(this.repository, this.worktree, { last, now }, mark.sinceMs) : now;
    return this.startOfTurn(mark, await this.record(git, { manifest, known: new Map() }, { cause: 'change' }));
  }

  /** Without `open`, no server has seen the turn begin. */
  private async endTurn(git: Git, mark: TurnMark, open?: TurnStart): Promise<void> {
    const reading = await this.read(git);
    const before = this.find(open?.before) ?? this.current ?? (await this.record(git, reading, { cause: 'start' }));
    const start = open ?? this.startOfTurn({ ...mark, place: undefined }, before);
    const turn = { turn: start.turn, start: { ...start, prompt: mark.prompt ?? start.prompt }, place: mark.place };
    await this.record(git, reading, { cause: 'turn' }, { ...turn, from: before.manifest });
  }

  private startOfTurn({ session, prompt, sinceMs, place }: TurnMark, before: Checkpoint): TurnStart {
    const time = new Date(sinceMs).toISOString();
    return { turn: ++this.list.lastTurn, session, prompt, time, before: before.id, placeBefore: place };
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
    // What a rewind has left alone for its size is no change.
    const leftOut = last && ['rewind', 'undo'].includes(occasion.cause) ? last.leftOut : manifest.leftOut;
    const same = last && holdsSameWork(last, { ...manifest, leftOut }) ? current : undefined;
    const id = same?.manifest ?? (await this.storage.save(git, manifest, last));
    this.known = known;
    if (same && !turn) return same;
    const isTurn = occasion.isTurnless && !list.checkpoints.some(({ start }) => start) && list.open.length === 0;
    const checkpoint: Checkpoint = {
      ...{ id: newId(), time: new Date().toISOString(), manifest: id, from: current?.manifest ?? id },
      cause: current ? occasion.cause : 'start',
      parent: current?.id ?? null,
      turn: current ? (isTurn ? ++list.lastTurn : null) : 0,
      leftOut: leftOutOf(manifest).slice(0, MAX_NAMED_LEFT_OUT),
      ...turn,
    };
    list.checkpoints.push(checkpoint);
    list.current = checkpoint.id;
    if (!same) this.onGrowth();
    return checkpoint;
  }
}
