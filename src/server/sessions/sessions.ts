import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { StateFile } from '../../base/state-file.ts';
import { abridged } from '../../base/text.ts';
import { Timers } from '../../base/timers.ts';
import { birthOf } from '../../os/processes/process.ts';
import type { SavedLayout } from '../../protocol/sessions.ts';
import type { Repository } from '../../worktree/repository.ts';
import type { WorktreeStore } from '../../worktree/store/worktree-store.ts';
import { notStarted, QueuedTasks } from '../backlog/queued-tasks.ts';
import type { Terminals } from '../panes/terminals.ts';
import { type Lock, NAME } from '../process/lock.ts';
import { PaneOrder } from './pane-order.ts';
import { isSplitFor, type SessionRecord, type StoredSessions, sessionRecord, sessionsFormat } from './records.ts';
import { Session } from './session.ts';

/** How many cleaned-up sessions are remembered. Each costs a record and a saved screen. */
const MAX_CLOSED = 200;
/** How many of a session's earlier names still lead to it. */
const MAX_FORMER_NAMES = 20;
/** How many names a mistyped one is answered with. */
const MAX_LISTED = 50;

/** A session's state is saved for after a power cut. Its program decides how often that changes. */
const STATE_SAVE_MS = 500;

export type NewSession = Pick<
  SessionRecord,
  'name' | 'agent' | 'command' | 'prompt' | 'pendingArgs' | 'worktreeId' | 'subfolder' | 'scrollback'
> &
  Partial<Pick<SessionRecord, 'id' | 'profile' | 'model' | 'plan' | 'forkOf' | 'parent' | 'beside' | 'depth' | 'host'>>;

interface SessionsEvents {
  /** A session came, went or changed state. */
  change: [];
  /** It has been added or brought back. */
  open: [session: Session];
  exit: [session: Session, code: number];
  /** A crash or a shutdown has stopped it. */
  interrupted: [session: Session];
  /** A closed session is no longer remembered, so its files can go. */
  forgotten: [id: string];
}

/** A project's sessions, in the order of their panes, and the file that remembers them. */
export class Sessions extends EventEmitter<SessionsEvents> {
  /** Why the last save failed, if it did. */
  unsaved?: ErrorReport;
  /** Cleared while the state folder's path may lead to another server's. */
  maySave = true;
  private readonly open = new Map<string, Session>();
  /** Those that are being started, and are not yet added. */
  private readonly drafts = new Map<string, Session>();
  private readonly paneOrder = new PaneOrder();
  private readonly endings = new Map<string, Promise<void>>();
  private readonly timers = new Timers();

  private constructor(
    private readonly file: StateFile<StoredSessions>,
    private readonly terminals: Terminals,
    private readonly store: WorktreeStore,
    private readonly lock: Lock,
    /** The tasks that are yet to become sessions. Their names are taken. */
    readonly queued: QueuedTasks,
  ) {
    super();
    this.setMaxListeners(0);
    for (const record of file.data.sessions) this.admit(record).noteState(null);
    this.on('change', () => {
      const now = new Date().toISOString();
      for (const session of this.open.values()) session.noteState(now);
    });
    queued.maySave = () => this.maySave;
    queued.on('change', () => this.emit('change'));
    const paneOf = ({ id }: { id: string }): Session | undefined => this.open.get(id) ?? this.drafts.get(id);
    terminals.on('status', (status) => paneOf(status)?.onStatus(status));
    terminals.on('signal', (signal) => paneOf(signal)?.emit('signal', signal));
    for (const event of ['output', 'title'] as const) terminals.on(event, (pane) => paneOf(pane)?.emit(event));
  }

  static async load(stateDir: string, terminals: Terminals, store: WorktreeStore, lock: Lock): Promise<Sessions> {
    const file = await StateFile.open(join(stateDir, 'sessions.json'), sessionsFormat);
    for (const record of file.data.sessions) {
      // After a reboot or a long time, the id on record may be a stranger's.
      const isOurs =
        file.data.stateDir === stateDir && record.leader && birthOf(record.leader.pid) === record.leader.birth;
      if (!isOurs) record.leader = null;
    }
    file.data.stateDir = stateDir;
    const ids = [...file.data.sessions, ...file.data.closed].map(({ id }) => id);
    return new Sessions(file, terminals, store, lock, await QueuedTasks.load(stateDir, ids));
  }

  get all(): Session[] {
    return this.shown.filter((session) => !this.arriving.has(session));
  }

  /** With those that are arriving. */
  get shown(): Session[] {
    return this.paneOrder.inOrder;
  }

  get arriving(): PaneOrder['arriving'] {
    return this.paneOrder.arriving;
  }

  get closed(): readonly SessionRecord[] {
    return this.file.data.closed;
  }

  /** Of the closed sessions, then the open ones. */
  get records(): SessionRecord[] {
    return [...this.closed, ...this.all.map(({ record }) => record)];
  }

  /** The names that have been chosen for sessions which are being made. */
  get reservedNames(): string[] {
    return this.lock.claimsOf(NAME).map((key) => key.slice(NAME.length));
  }

  get happenings(): StoredSessions['happenings'] {
    return this.file.data.happenings;
  }

  get layout(): SavedLayout {
    return this.file.data.layout;
  }

  /** Kept in memory until the next save: focus moves too often to write a file for each. */
  set layout(layout: SavedLayout) {
    this.file.data.layout = layout;
  }

  find(nameOrId: string): Session | undefined {
    return (
      this.open.get(nameOrId) ??
      this.all.find(({ record }) => record.name === nameOrId) ??
      this.all.find(({ record }) => record.formerNames.includes(nameOrId))
    );
  }

  findClosed(nameOrId: string): SessionRecord | undefined {
    if (this.queued.find(nameOrId)) return undefined;
    return this.closed.findLast((record) => [record.id, record.name, ...record.formerNames].includes(nameOrId));
  }

  require(nameOrId: string): Session {
    const session = this.find(nameOrId);
    if (session) return session;
    const task = this.queued.find(nameOrId);
    if (task) throw notStarted(task);
    const early = [...this.arriving.keys()].find(({ record }) => record.id === nameOrId || record.name === nameOrId);
    if (early) {
      const message = `The worktree of ${early.record.name} is still being made.`;
      throw new SpinneyError('unknown-session', message, 'Try again when it has started.');
    }
    const closed = this.findClosed(nameOrId);
    const names = [...this.all.map(({ record }) => record), ...this.queued.all].map(({ name }) => name);
    throw new SpinneyError(
      'unknown-session',
      closed ? `${closed.name} has ended and been cleaned up.` : `There is no session called "${nameOrId}".`,
      names.length > 0 ? `The sessions are: ${abridged(names, MAX_LISTED).join(', ')}.` : 'Start one with: spinney new',
    );
  }

  /**
   * Of an open session, or else of one that has been cleaned up. A record stays the same object when its session is
   * closed, and a new session of that name gets another.
   */
  requireRecord(nameOrId: string): SessionRecord {
    return this.find(nameOrId)?.record ?? this.findClosed(nameOrId) ?? this.require(nameOrId).record;
  }

  /** A session, once no other operation is at work on its worktree. Call it with the lock held. */
  async claim({ locks }: Repository, nameOrId: string, ...alsoClaimed: string[]): Promise<Session> {
    const { id, worktreeId } = this.require(nameOrId).record;
    await locks.claim(worktreeId ?? id, ...alsoClaimed);
    // It may have gone meanwhile, and another may have its name.
    return this.require(id);
  }

  isOpen(session: Session): boolean {
    return this.open.get(session.record.id) === session;
  }

  /** Its parent first. */
  ancestorsOf({ record }: Session): Session[] {
    const parent = this.open.get(record.parent ?? '');
    return parent ? [parent, ...this.ancestorsOf(parent)] : [];
  }

  /** The session whose tile a split divides. Without one, the split is a session like any other. */
  ownerOf({ record }: Session): Session | undefined {
    return this.open.get(record.beside ?? '');
  }

  splitsOf({ record: { id } }: Session): Session[] {
    return [...this.open.values()].filter(({ record }) => record.beside === id);
  }

  /** In a worktree that another session still uses, they pass to that one. */
  splitsGoingWith(session: Session): Session[] {
    return session.record.worktreeId === null || this.isLastButForSplits(session) ? this.splitsOf(session) : [];
  }

  inWorktree(worktreeId: string): Session[] {
    return this.all.filter(({ record }) => record.worktreeId === worktreeId);
  }

  /** How many sessions a worktree has or has had. A dev server is not counted, since it waits for setup to end. */
  haveUsed(worktreeId: string): number {
    return this.records.filter((record) => record.worktreeId === worktreeId && !isSplitFor('dev', record)).length;
  }

  isLastInWorktree({ record: { worktreeId } }: Session): boolean {
    return worktreeId !== null && this.inWorktree(worktreeId).length === 1;
  }

  isLastButForSplits(session: Session): boolean {
    const { worktreeId } = session.record;
    return worktreeId !== null && this.inWorktree(worktreeId).length === 1 + this.splitsOf(session).length;
  }

  /** No other session of its agent has worked there, so any conversation found there is its own. */
  hasFolderToItself({ record }: Session): boolean {
    const isRival = ({ id, worktreeId, agent }: SessionRecord): boolean =>
      id !== record.id && worktreeId === record.worktreeId && agent === record.agent;
    return record.worktreeId !== null && !this.records.some(isRival);
  }

  /** A stopped session that no one sees until it is added. */
  draft(description: NewSession): Session {
    const record = sessionRecord.parse({ id: newId(), ...description, state: 'stopped', exitCode: null, leader: null });
    const session = this.detached(record);
    this.drafts.set(record.id, session);
    return session;
  }

  isIdInUse(id: string): boolean {
    return this.drafts.has(id) || !!this.queued.find(id) || this.records.some((record) => record.id === id);
  }

  /** Lets clients see a draft. */
  announce(session: Session, branch: string): void {
    this.paneOrder.expect(session, branch);
    this.emit('change');
  }

  /** For a draft that could not start. */
  async abandon(session: Session): Promise<void> {
    this.drafts.delete(session.record.id);
    if (this.paneOrder.remove(session)) this.emit('change');
    await session.end(true);
    this.emit('forgotten', session.record.id);
  }

  /** For a record that is not among the open ones. */
  detached(record: SessionRecord): Session {
    return new Session(record, this.terminals, this.store);
  }

  async add(session: Session): Promise<void> {
    this.drafts.delete(session.record.id);
    this.takeOver(session.record.name);
    this.watch(session);
    await this.save();
  }

  async rename({ record }: Session, name: string): Promise<void> {
    record.formerNames = [...record.formerNames, record.name].slice(-MAX_FORMER_NAMES);
    this.takeOver(name);
    record.name = name;
    await this.save();
  }

  /** From now on, the name no longer leads to a session that had it before. */
  takeOver(name: string): void {
    for (const { record } of this.open.values())
      record.formerNames = record.formerNames.filter((former) => former !== name);
  }

  /** Records that a session's program is over; without an exit code, that we stopped it. Its pane stays. */
  async markEnded(session: Session, exitCode: number | null): Promise<void> {
    this.end(session, exitCode === null ? 'stopped' : 'exited', exitCode);
    await this.endPane(session, false);
  }

  /** A session shows as ended a moment before its pane has been told. It must not be started again in between. */
  async untilPaneEnded({ record }: Session): Promise<void> {
    await this.endings.get(record.id)?.catch(() => {});
  }

  /** Takes away the pane of a session whose program is over. */
  async close(session: Session, exitCode: number | null = session.record.exitCode): Promise<void> {
    if (!this.open.delete(session.record.id)) return;
    this.paneOrder.remove(session);
    for (const { record } of this.open.values())
      if (record.parent === session.record.id) record.parent = session.record.parent;
    // Its splits pass to a session that stays in the worktree, or they would keep that when the last one has gone.
    const heir = this.inWorktree(session.record.worktreeId ?? '').find(({ record }) => record.beside === null);
    if (heir) for (const { record } of this.splitsOf(session)) record.beside = heir.record.id;
    this.end(session, 'exited', exitCode);
    session.removeAllListeners();
    Object.assign(session.record, {
      outcome: null,
      setAside: null,
      whenReady: null,
      checkMark: null,
      isCheckDue: false,
    });
    const { closed } = this.file.data;
    closed.push(session.record);
    const forgotten = closed.splice(0, Math.max(0, closed.length - MAX_CLOSED));
    for (const { id } of forgotten) this.emit('forgotten', id);
    await this.endPane(session, true);
  }

  /** Brings a closed session's pane back, stopped. */
  async reopen(record: SessionRecord, name: string): Promise<Session> {
    this.file.data.closed = this.closed.filter((other) => other !== record);
    const formerNames = record.formerNames.filter((former) => !this.find(former));
    const stopped = {
      state: 'stopped',
      exitCode: null,
      discarded: undefined,
      isInterrupted: false,
      entered: null,
    } as const;
    const session = this.admit({ ...record, ...stopped, name, formerNames });
    await this.save();
    return session;
  }

  /** A failure, as on a full disk, fails no operation: its programs have started or ended by now, whatever the file says. */
  async save(): Promise<void> {
    for (const session of this.all)
      if (session.isAlive && !session.record.isInterrupted) session.record.lastState = session.state;
    this.file.data.sessions = this.all.map(({ record }) => record);
    this.emit('change');
    if (this.maySave) this.unsaved = await this.file.save().then(() => undefined, reportOf);
  }

  /** In this order, since the next server needs the pane's exit code until that is on the disk. */
  private async endPane(session: Session, isClosed: boolean): Promise<void> {
    const { id } = session.record;
    const ending = this.save().then(() => session.end(isClosed));
    this.endings.set(id, ending);
    await ending.finally(() => this.endings.get(id) === ending && this.endings.delete(id));
  }

  private end({ record }: Session, state: SessionRecord['state'], exitCode: number | null): void {
    record.state = state;
    record.exitCode = exitCode;
    record.isInterrupted &&= state === 'stopped';
    record.leader = null;
  }

  private admit(record: SessionRecord): Session {
    const session = this.detached(record);
    this.watch(session);
    return session;
  }

  private watch(session: Session): void {
    this.open.set(session.record.id, session);
    this.paneOrder.add(session);
    session.on('exit', (code) => this.emit('exit', session, code));
    session.on('change', () => void this.save());
    session.on('state', () => {
      this.emit('change');
      this.timers.after('save', STATE_SAVE_MS, () => void this.save());
    });
    this.emit('open', session);
    session.releaseTurns();
  }
}
