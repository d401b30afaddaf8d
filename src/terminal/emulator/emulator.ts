import { Terminal } from '@xterm/headless';
import type { Size } from '../../protocol/api.ts';
import type { Appearance, MouseEvent } from '../../protocol/methods/panes.ts';
import type { Cursor, PointerMode } from '../../protocol/screen.ts';
import { encodeKey } from '../input/encode-key.ts';
import { encodeMouse } from '../input/mouse.ts';
import { Hyperlinks } from './hyperlinks.ts';
import { InputModes } from './input-modes.ts';
import { PlainText } from './plain-text.ts';
import { answerQueries, cellSizeOf, schemeReport } from './queries.ts';
import { inSlices } from './slices.ts';
import { type Contents, type EmulatorSnapshot, type HeldContents, SNAPSHOT_VERSION } from './snapshot.ts';
import { HeldHistory } from './xterm/held-history.ts';
import { type Core, coreOf, cursorShapeOf, type Line, mendFaults } from './xterm/internals.ts';
import { type PackedLine, packHistory, resizeAround, screenOf } from './xterm/scrollback.ts';
import { putScreens, putSettings, screensOf, settingsOf } from './xterm/state.ts';
import { unfinishedAfter, withoutControls } from './xterm/unfinished.ts';
import { WIDTHS } from './xterm/widths.ts';
import { mendWrappedRows } from './xterm/wrapped-rows.ts';

/** A program that begins a synchronized update and never ends it is shown anyway after this long. */
const MAX_UPDATE_MS = 1000;
const MAX_TITLE_CHARS = 1024;
const LINES_PER_NOTCH = 3;
const WHEEL_KEYS: Partial<Record<MouseEvent['button'], string>> = { 'wheel-up': '\x1b[A', 'wheel-down': '\x1b[B' };
/** What a program may ask or do about its window. Reading the title is left out, since that types it as input. */
const WINDOW_OPTIONS = {
  getWinSizePixels: true,
  getCellSizePixels: true,
  getWinSizeChars: true,
  pushTitle: true,
  popTitle: true,
};

/** They end with the program that set them. */
const PROGRAM_MODES = [
  'applicationCursorKeys',
  'applicationKeypad',
  'bracketedPasteMode',
  'sendFocus',
  'synchronizedOutput',
] as const;

const SYNCHRONIZED_OUTPUT = 2026;
const CLIPBOARD = 52;
const PROGRAM_STATUS = 7501;
const SHELL_MARK = 133;
const PASTE_MARK = /\x1b+(?=\[20[01]~)/g;

/** One pane's terminal: its screen, its history, and the modes that its program has set. */
export class Emulator {
  title = '';
  readonly links = new Hyperlinks();
  private readonly terminal: Terminal;
  private readonly core: Core;
  private readonly modes: InputModes;
  private appearance: Appearance = {};
  private updateBeganAt = 0;
  private unfinished = '';
  /** The parser chooses who hears a sequence at its start, so after a restore that waits for the listeners. */
  private owesUnfinished = false;
  private era = Symbol();

  constructor(
    size: Size,
    readonly scrollback: number,
  ) {
    const options = { cols: size.columns, rows: size.rows, scrollback, windowOptions: WINDOW_OPTIONS };
    this.terminal = new Terminal({ ...options, allowProposedApi: true, logLevel: 'off' });
    this.terminal.unicode.register(WIDTHS);
    this.terminal.unicode.activeVersion = WIDTHS.version;
    this.core = coreOf(this.terminal);
    mendFaults(this.terminal);
    mendWrappedRows(this.terminal);
    packHistory(this.core);
    this.terminal.onTitleChange((title) => {
      this.title = title.slice(0, MAX_TITLE_CHARS);
    });
    // xterm's own list grows with every link that is printed, and slows each scroll.
    this.core._oscLinkService.registerLink = ({ uri, id }) => this.links.add(uri, id);
    this.modes = new InputModes(this.terminal);
    answerQueries(this.terminal, this.modes, () => this.appearance);
    this.onUpdateMark('h', () => {
      if (!this.privateModes.synchronizedOutput) this.updateBeganAt = performance.now();
    });
  }

  /** One that goes on exactly where the other was. Its listeners are yet to be added. */
  static restore(snapshot: EmulatorSnapshot): Emulator {
    if (snapshot.version !== SNAPSHOT_VERSION)
      throw new Error(`A pane's snapshot has format ${snapshot.version}, and this build reads ${SNAPSHOT_VERSION}.`);
    const emulator = new Emulator(snapshot.picture.size, snapshot.picture.scrollback);
    emulator.put(snapshot);
    putSettings(emulator.terminal, snapshot.settings, snapshot.title);
    emulator.modes.restore(snapshot.inputModes);
    emulator.unfinished = snapshot.unfinished;
    emulator.owesUnfinished = true;
    emulator.title = snapshot.title;
    emulator.appearance = snapshot.appearance;
    emulator.updateBeganAt = snapshot.isMidUpdate ? performance.now() : Number.NEGATIVE_INFINITY;
    return emulator;
  }

  /** One that reads as the other did, with none of its program's modes. */
  static showing(contents: Contents): Emulator {
    const emulator = new Emulator(contents.picture.size, contents.picture.scrollback);
    emulator.put(contents);
    return emulator;
  }

  get size(): Size {
    return { columns: this.terminal.cols, rows: this.terminal.rows };
  }

  /** The program has asked that nothing be shown until it has finished drawing. */
  get isMidUpdate(): boolean {
    return this.privateModes.synchronizedOutput && performance.now() - this.updateBeganAt < MAX_UPDATE_MS;
  }

  get cursor(): Cursor | null {
    return this.core.coreService.isCursorHidden ? null : [...this.cursorPosition, cursorShapeOf(this.core)];
  }

  get cursorPosition(): [x: number, y: number] {
    const { x, y } = this.core.buffer;
    return [Math.min(x, this.terminal.cols - 1), y];
  }

  /** Both included. It is xterm's own guess, which may miss some. */
  get rowsLastWritten(): { start: number; end: number } {
    return this.core._inputHandler._dirtyRowTracker;
  }

  get pointer(): PointerMode {
    return this.modes.pointer;
  }

  get isOnAlternateScreen(): boolean {
    return this.modes.screen === 'alternate';
  }

  get keypad(): boolean {
    return this.privateModes.applicationKeypad;
  }

  /** Answers to the program's queries, such as where the cursor is. */
  onReply(listener: (reply: string) => void): void {
    this.terminal.onData(listener);
  }

  onTitle(listener: () => void): void {
    this.terminal.onTitleChange(listener);
  }

  onBell(listener: () => void): void {
    this.terminal.onBell(listener);
  }

  /** The screen is whole at this moment, though the same read may go on to begin the next update. */
  onUpdateEnd(listener: () => void): void {
    this.onUpdateMark('l', () => {
      this.privateModes.synchronizedOutput = false;
      listener();
    });
  }

  /** A program may write to the clipboard. One that reads it finds it empty, so that it does not wait. */
  onCopy(listener: (text: string) => void): void {
    this.terminal.parser.registerOscHandler(CLIPBOARD, (data) => {
      const [, targets, content] = /^([cpqs0-7]*);(\?|[\w+/]+=*)$/.exec(data) ?? [];
      if (content === '?') this.terminal.input(`\x1b]${CLIPBOARD};${targets};\x1b\\`, false);
      else if (content) listener(Buffer.from(content, 'base64').toString());
      return true;
    });
  }

  /** Reports in the Program Status Protocol. Some programs send them only once their query has been answered. */
  onStatus(listener: (report: string) => void): void {
    this.terminal.parser.registerOscHandler(PROGRAM_STATUS, (report) => {
      if (report.startsWith('?')) this.terminal.input(`\x1b]${PROGRAM_STATUS};?\x1b\\`, false);
      else listener(report);
      return true;
    });
    // A shell marks its prompt, and whatever ran before it is over, though it may not have said so.
    this.terminal.parser.registerOscHandler(SHELL_MARK, (mark) => {
      if (mark.startsWith('A')) listener('state=clear');
      return true;
    });
  }

  /** Parses at once, so nothing ever queues here and the pty never has to be paused. */
  write(output: string): void {
    if (this.owesUnfinished) this.core._inputHandler.parse(withoutControls(this.unfinished));
    this.owesUnfinished = false;
    this.core._inputHandler.parse(output);
    this.unfinished = unfinishedAfter(this.core, this.unfinished, output);
  }

  resize({ columns, rows }: Size): void {
    if (columns === this.terminal.cols && rows === this.terminal.rows) return;
    this.era = Symbol();
    resizeAround(this.core, columns, () => this.terminal.resize(columns, rows));
  }

  line(y: number): Line | undefined {
    const { buffer } = this.core;
    return buffer.lines.get(buffer.ybase + y);
  }

  /** The history and the screen, as they are now. The alternate screen has no history. */
  allLines(): PackedLine[] {
    return new HeldHistory(this.core.buffer).all().concat(screenOf(this.core.buffer).slice(0, this.terminal.rows));
  }

  setAppearance(appearance: Appearance): void {
    const isNewTheme = appearance.background !== this.appearance.background;
    this.appearance = appearance;
    if (isNewTheme && this.modes.wantsSchemeReports) this.terminal.input(schemeReport(appearance), false);
  }

  reportFocus(hasFocus: boolean): void {
    if (this.privateModes.sendFocus) this.terminal.input(hasFocus ? '\x1b[I' : '\x1b[O', false);
  }

  /** A program that has ended wants no more of what it asked for, and will not finish its update. */
  forgetProgram(): void {
    this.modes.reset();
    for (const mode of PROGRAM_MODES) this.privateModes[mode] = false;
  }

  encodeKey(key: string): string {
    return encodeKey(key, this.modes.keys);
  }

  /** Undefined for an event that is of no use to the program. */
  encodeMouse(event: MouseEvent): Buffer | undefined {
    if (this.pointer !== 'wheel') return encodeMouse(event, this.modes.mouse, this.size, cellSizeOf(this.appearance));
    const arrow = event.kind === 'press' ? WHEEL_KEYS[event.button] : undefined;
    return arrow ? Buffer.from(this.encodeKey(arrow).repeat(LINES_PER_NOTCH)) : undefined;
  }

  encodePaste(text: string): string {
    if (!this.privateModes.bracketedPasteMode) return text;
    // A mark inside the text would end the paste early, and the rest would act as keys.
    return `\x1b[200~${text.replace(PASTE_MARK, '')}\x1b[201~`;
  }

  /** Plain text, with lines that the pane wrapped joined again. */
  text(withHistory: boolean): string {
    const plain = new PlainText();
    const history = withHistory ? new HeldHistory(this.core.buffer) : [];
    return Array.from(history, (row) => plain.next(row.text, row.isWrapped))
      .concat(this.screenText().map((row) => plain.next(...row)))
      .join('');
  }

  /** What `text(true)` gives now, made without holding up the keys. */
  async textInSlices(): Promise<string> {
    const plain = new PlainText();
    const screen = this.screenText();
    const history = new HeldHistory(this.core.buffer);
    let text = '';
    for await (const some of inSlices(history, (row) => plain.next(row.text, row.isWrapped))) text += some.join('');
    return text + screen.map((row) => plain.next(...row)).join('');
  }

  hold(): HeldContents {
    return {
      picture: { size: this.size, scrollback: this.scrollback, ...screensOf(this.core) },
      history: new HeldHistory(this.core.buffers.normal),
      links: this.links.save(),
      era: this.era,
    };
  }

  snapshot(): EmulatorSnapshot {
    const { picture, history, links } = this.hold();
    const settings = settingsOf(this.terminal);
    return {
      version: SNAPSHOT_VERSION,
      picture,
      history: history.all().map((row) => row.save()),
      links,
      settings: { ...settings, titleStack: settings.titleStack.map((title) => title.slice(0, MAX_TITLE_CHARS)) },
      inputModes: this.modes.save(),
      title: this.title,
      appearance: this.appearance,
      isMidUpdate: this.isMidUpdate,
      unfinished: this.unfinished,
    };
  }

  dispose(): void {
    this.terminal.dispose();
  }

  private get privateModes(): Core['coreService']['decPrivateModes'] {
    return this.core.coreService.decPrivateModes;
  }

  private put({ picture, history, links }: Contents): void {
    putScreens(this.terminal, picture, history);
    this.links.restore(links);
  }

  private screenText(): [text: string, isWrapped: boolean][] {
    const { lines, ybase } = this.core.buffer;
    return Array.from({ length: this.terminal.rows }, (_, y) => {
      const line = lines.get(ybase + y);
      return [line?.translateToString(true) ?? '', line?.isWrapped ?? false];
    });
  }

  private onUpdateMark(final: 'h' | 'l', listener: () => void): void {
    this.terminal.parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
      if (modes.includes(SYNCHRONIZED_OUTPUT)) listener();
      return false;
    });
  }
}
