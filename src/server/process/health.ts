import { EventEmitter } from 'node:events';
import { fstatSync, openSync, statfsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type ErrorReport, FREE_SPACE, reportOf, SpinneyError, unlessFailing } from '../../base/errors.ts';
import type { Project } from '../../base/project.ts';
import { damage } from '../../base/state-file.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import type { Sessions } from '../sessions/sessions.ts';
import type { Candidate } from './election.ts';
import type { Lock } from './lock.ts';
import type { Log } from './log.ts';
import { repeat } from './waiting.ts';

/** A round is a few system calls. Nothing reports a full disk, or the move of a folder above ours. */
const ROUND_MS = 3000;
/** With less than this free, git fails at almost anything. */
const FULL_BYTES = 1024 * 1024;
const MAX_NEWS = 10;
/** Git recognises a repository by these. */
const ESSENTIALS = ['HEAD', 'objects', 'refs'];
/** What goes with a file that the server finds damaged when it first reads it. */
const LOSSES: Record<string, string> = {
  'sessions.json': 'Each worktree is kept, with a shell in place of its agent.',
  'worktrees.json': 'Worktrees and the trash are kept, but earlier merges cannot be undone.',
  'list.json': "It listed a session's checkpoints, which are lost. The session's files are as they were.",
  'rewinds.json': 'Earlier rewinds cannot be undone, but their checkpoints are kept.',
  'trust.json': 'Approve project.json again: spinney trust',
  'comments.json': 'It held the review comments that were not sent, and which files were viewed.',
};

/** `partial` is a repository that is being deleted, or is damaged. */
type Whereabouts = 'in-place' | 'partial' | 'moved' | 'deleted';

/** The folder that a server was started for. It is held open, which tells a move from a deletion. */
export class ProjectFolder {
  private readonly path: string;
  private readonly fd: number;

  constructor(private readonly project: Project) {
    this.path = project.hasGit ? project.commonDir : project.root;
    this.fd = openSync(this.path, 'r');
  }

  get whereabouts(): Whereabouts {
    // Looking fails on a network disk that is away, or in a folder that we may not read. Either may come back.
    return unlessFailing(() => this.look()) ?? 'moved';
  }

  /** A new clone at the same path is another folder. */
  private look(): Whereabouts {
    const held = fstatSync(this.fd, { bigint: true });
    const found = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    if (found?.dev !== held.dev || found.ino !== held.ino) return held.nlink === 0n ? 'deleted' : 'moved';
    const isMissing = (name: string): boolean => !statSync(join(this.path, name), { throwIfNoEntry: false });
    const lacking = this.project.hasGit ? ESSENTIALS.filter(isMissing) : [];
    if (lacking.length === 0) return 'in-place';
    return lacking.length === ESSENTIALS.length ? 'deleted' : 'partial';
  }
}

/** Watches over what the server stands on, mends what it can, and has the words for the rest. */
export class Health extends EventEmitter<{ change: []; deleted: []; renewed: [] }> {
  /** Set while the project's paths do not lead to this server's own state. */
  displacement?: SpinneyError;
  /** What is wrong now, which every client should hear. */
  trouble?: string;
  isFull = false;
  /** The disk has been full since the repository was last put in order. */
  private wasFull = false;
  private news: string[] = [];
  private store?: WorktreeStore;
  private sessions?: Sessions;
  private readonly folder: ProjectFolder;

  constructor(
    private readonly project: Project,
    private readonly candidate: Candidate,
    private readonly log: Log,
  ) {
    super();
    this.setMaxListeners(0);
    this.folder = new ProjectFolder(project);
    damage.on('setAside', (path, aside, isKnown) => {
      const loss = isKnown ? 'Nothing was lost.' : (LOSSES[basename(path)] ?? 'No work was in it.');
      this.tell(`${basename(path)} was damaged, and has been rebuilt. ${loss} The damaged file is now ${aside}.`);
    });
  }

  /** Starts the rounds, once the server has its state. */
  watch(repository: Repository, sessions: Sessions, lock: Lock): void {
    this.store = repository.store;
    this.sessions = sessions;
    repeat(ROUND_MS, () => this.mend(repository, sessions, lock).catch((error) => this.log.error('mending', error)));
  }

  /** A failure as the user should hear it. */
  async explain(thrown: unknown): Promise<ErrorReport> {
    await this.check();
    // Without its repository anything fails, each thing in its own misleading way.
    const report = reportOf(this.displacement ?? thrown);
    // Git often fails on a full disk without saying why.
    if (!this.isFull || !['system', 'git-failed', 'target-blocked'].includes(report.code)) return report;
    const isRestoring = this.store?.journal.some((each) => each.kind === 'remove' && each.phase === 'restoring');
    // To try again would undo the operation before that one.
    const hint = isRestoring ? 'Free some disk space. Spinney then finishes the undo by itself.' : FREE_SPACE;
    return { ...report, hint };
  }

  /** What has happened since the user was last told. */
  takeNews(): string[] {
    return this.news.splice(0);
  }

  /** Runs each time that the lock is taken. While all is well it is a few system calls, and waits for nothing. */
  async check(): Promise<void> {
    this.displacement = await this.findDisplacement();
    this.isFull = this.isDiskFull();
    this.wasFull ||= this.isFull;
    if (this.sessions) this.sessions.maySave = !this.displacement;
    const trouble = this.describeTrouble();
    if (trouble === this.trouble) return;
    this.trouble = trouble;
    this.log.info(trouble ?? 'all is well again');
    this.emit('change');
  }

  async requireInPlace(): Promise<void> {
    await this.check();
    if (this.displacement) throw this.displacement;
  }

  /** Keeps this for the user, who hears it once. */
  tell(text: string): void {
    this.log.info(text);
    this.news = [...this.news, text].slice(-MAX_NEWS);
    this.emit('change');
  }

  private async mend(repository: Repository, sessions: Sessions, lock: Lock): Promise<void> {
    if (this.isDeleted) return void this.emit('deleted');
    // Clients find this server by its claim, which goes if the state folder is deleted.
    const isUnclaimed = (await this.candidate.claimant()) !== 'us' && this.folder.whereabouts === 'in-place';
    const isRenewed = isUnclaimed && (await this.candidate.claim());
    await this.check();
    if (isRenewed) await repository.store.apply({});
    if (isRenewed) this.emit('renewed');
    if (isRenewed || sessions.unsaved) await sessions.save();
    if (!this.wasFull || this.isFull || this.displacement || !lock.isIdle) return;
    this.wasFull = false;
    // Taking the lock settles what the full disk left unfinished.
    await lock.mutate(repository, async () => {});
  }

  /** Not every file system shows that an open folder was deleted, but all show it of a file. */
  private get isDeleted(): boolean {
    const { whereabouts } = this.folder;
    return whereabouts === 'deleted' || (whereabouts === 'moved' && this.candidate.isErased);
  }

  /** Some file systems renumber their folders, so a move counts only if the claim has gone too. */
  private async findDisplacement(): Promise<SpinneyError | undefined> {
    const { root } = this.project;
    if (this.isDeleted) {
      const message = `The repository at ${root} was deleted, so its server is ending its sessions.`;
      return new SpinneyError('moved', message, 'If it is now somewhere else, run spinney there.');
    }
    const holder = await this.candidate.claimant().catch(() => 'us');
    if (holder === 'us') return undefined;
    if (this.folder.whereabouts === 'moved') {
      const message = `This repository was moved while its server was running. The server looks for it at ${root}.`;
      const hint = 'Move it back, or in its new place end the sessions and keep their work: spinney server stop';
      return new SpinneyError('moved', message, hint);
    }
    if (!holder) return undefined;
    const message = "This server's state was deleted, and another server has taken over the project.";
    return new SpinneyError('superseded', message, 'To have these sessions back, stop that one: spinney server stop');
  }

  private isDiskFull(): boolean {
    const disk = unlessFailing(() => statfsSync(this.project.stateDir));
    // Some file systems report no size at all.
    return disk !== undefined && disk.blocks > 0 && disk.bavail * disk.bsize < FULL_BYTES;
  }

  private describeTrouble(): string | undefined {
    const { displacement, isFull, project } = this;
    const unsaved = this.sessions?.unsaved;
    if (displacement) return `${displacement.message} ${displacement.hint}`;
    if (isFull) return `The disk that holds ${project.root} is full. Sessions keep running. Free some space.`;
    return unsaved && `The list of sessions cannot be saved: ${unsaved.message}. ${unsaved.hint}`;
  }
}
