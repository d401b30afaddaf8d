import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { writeMessage } from '../protocol/connection/wire.ts';
import type { OwnerEvents, OwnerMethods, PaneStatus, ScreenText } from '../protocol/terminal-server.ts';
import type { Pane } from './pane/pane.ts';
import type { ProjectPanes } from './project-panes.ts';

type Method = Exclude<keyof OwnerMethods, 'reclaim'>;
type Handlers = { [M in Method]: (params: OwnerMethods[M]['params']) => unknown };

/** What a project server has been told of one pane. */
interface Told {
  status?: PaneStatus;
  signal: number;
  /** Ends the `watch` that it has asked for. */
  unwatch?: () => void;
}

/** The connection of a project's server. While that does not read, only the present state waits for it. */
export class Owner {
  /** Its answer to the last `retire`. */
  retiring?: 'asked' | 'draining' | 'ready';
  hasLeft = false;
  /** New output of any other task would overtake the older output that `followTask` sends again. */
  private readonly followed = new Set<string>();
  private readonly told = new WeakMap<Pane, Told>();

  constructor(
    readonly socket: Duplex,
    readonly panes: ProjectPanes,
  ) {
    const onOutput = (chunk: OwnerEvents['taskOutput']): void => {
      if (this.followed.has(chunk.task)) this.emit('taskOutput', chunk);
    };
    panes.on('news', this.tellOf).on('taskOutput', onOutput).on('fault', this.reportFault);
    socket.on('drain', () => panes.all.forEach(this.tellOf));
    socket.once('close', () => {
      panes.off('news', this.tellOf).off('taskOutput', onOutput).off('fault', this.reportFault);
      panes.off('output', this.tellOfOutput);
      for (const pane of panes.all) this.told.get(pane)?.unwatch?.();
    });
  }

  reclaim(): OwnerMethods['reclaim']['result'] {
    const panes = this.panes.all.flatMap((pane) => {
      const { status, signals } = pane;
      this.told.set(pane, { status, signal: signals.saved.count });
      signals.endRun();
      return status ? { ...status, signals: signals.after(0) } : [];
    });
    // One to a message, since together they have no bound.
    for (const [name, value] of this.panes.notes) this.emit('note', { name, value });
    return { panes };
  }

  call(method: string, params: unknown): unknown {
    return this.handlers[method as Method](params as never);
  }

  emit<E extends keyof OwnerEvents>(event: E, data: OwnerEvents[E]): void {
    writeMessage(this.socket, { event, data });
  }

  readonly reportFault = (context: string, error: unknown): void => {
    if (!this.socket.writableNeedDrain) this.emit('fault', { context, stack: `${(error as Error)?.stack ?? error}` });
  };

  private readonly handlers: Handlers = {
    leave: () => {
      this.hasLeft = true;
    },
    note: ({ name, value }) => void this.panes.notes.set(name, value),
    forget: ({ prefix }) => {
      this.followed.delete(prefix);
      this.panes.forget(prefix);
    },
    place: ({ isInPlace }) => {
      this.panes.isInPlace = isInPlace;
    },
    retiring: ({ state }) => {
      this.retiring &&= state;
    },

    start: ({ id, scrollback, size, notice, launch, task }) => {
      const pane = this.panes.open(id);
      pane.start(scrollback, size, task === undefined ? undefined : this.panes.task(task));
      if (notice) pane.showPiped(notice);
      if (launch) pane.launch(launch);
    },
    launch: ({ id, ...launch }) => this.panes.open(id).launch(launch),
    print: ({ id, line, isForTask }) => this.panes.open(id).print(line, isForTask),
    remark: ({ id, text }) => this.panes.open(id).showPiped(text),
    ask: ({ id, letters }) => this.panes.open(id).ask(letters),
    type: ({ id, text, isPaste }) => this.panes.open(id).type(text, isPaste),
    typeIfStill: ({ id, text, isPaste, moment }) => this.panes.open(id).typeIfStill(text, isPaste, moment),
    enlarge: ({ id }) => this.panes.viewers.enlarge(this.panes.open(id)),
    read: ({ id, history }) => this.read(id, history),
    measure: ({ id }) => this.panes.open(id).emulator.size,
    watch: ({ id, revision }) => this.watch(this.panes.open(id), revision),
    watchAll: () => void this.panes.off('output', this.tellOfOutput).once('output', this.tellOfOutput),
    heard: ({ id, number }) => this.panes.find(id)?.signals.heard(number),
    answerPost: ({ id, number, answer }) => this.panes.find(id)?.signals.answer(number, answer) ?? false,
    end: async ({ id, isClosed }) => {
      const pane = this.panes.find(id);
      if (!pane) return;
      pane.end();
      await this.panes.saveScreen(pane);
      if (isClosed) this.panes.close(pane);
    },

    followTask: ({ task, hasInput }) => {
      this.followed.add(task);
      this.panes.task(task).follow(hasInput);
    },
    takeOutput: ({ task, upTo, lost }) => this.panes.tasks.get(task)?.take(upTo, lost),
    feedTask: ({ task, base64, offset }) => {
      const bytes = base64 === undefined ? undefined : Buffer.from(base64, 'base64');
      return this.panes.tasks.get(task)?.input?.feed(bytes, offset) ?? { isOpen: false, fedBytes: 0 };
    },
    finishTask: ({ task }) => this.panes.tasks.get(task)?.finish(),
  };

  private toldOf(pane: Pane): Told {
    const told = this.told.get(pane) ?? { signal: 0 };
    this.told.set(pane, told);
    return told;
  }

  private readonly tellOfOutput = (): void => this.emit('anyOutput', null);

  /** A program's start comes before its signals, and its end after them. */
  private readonly tellOf = (pane: Pane): void => {
    const { id, status } = pane;
    const told = this.toldOf(pane);
    const tellStatus = (): void => {
      if (status && !isDeepStrictEqual(status, told.status)) this.emit('status', status);
      told.status = status;
    };
    // A start is told at once, since the answer to it follows.
    if (status?.run?.pid !== told.status?.run?.pid && status?.run?.exitCode === undefined) tellStatus();
    if (this.socket.writableNeedDrain) return;
    for (const signal of pane.signals.after(told.signal)) this.emit('signal', { ...signal, id });
    told.signal = pane.signals.saved.count;
    tellStatus();
  };

  /** A pane that was closed is read from its saved screen, and not kept. */
  private read(id: string, withHistory: boolean): ScreenText | Promise<ScreenText> {
    const wasOpen = this.panes.find(id) !== undefined;
    const pane = this.panes.open(id);
    pane.pty?.catchUp();
    pane.signals.endRun();
    const { emulator, moment, isBehind } = pane;
    const rest = { title: emulator.title, isMidUpdate: emulator.isMidUpdate, size: emulator.size, isBehind, ...moment };
    const text = withHistory ? emulator.textInSlices() : emulator.text(false);
    if (!wasOpen) this.panes.close(pane);
    return typeof text === 'string' ? { ...rest, text } : text.then((whole) => ({ ...rest, text: whole }));
  }

  private watch(pane: Pane, revision: number): void {
    const { id } = pane;
    const told = this.toldOf(pane);
    const onOutput = (): void => this.emit('output', { id });
    const onTitle = (): void => this.emit('title', { id });
    told.unwatch?.();
    told.unwatch = () => pane.off('output', onOutput).off('title', onTitle);
    pane.once('title', onTitle);
    if (pane.revision > revision) onOutput();
    else pane.once('output', onOutput);
  }
}
