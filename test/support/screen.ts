import xterm from '@xterm/headless';
import { type IPty, spawn } from 'node-pty';
import { HAS_EXTENDED } from '../../src/terminal/emulator/xterm/internals.ts';
import { WIDTHS } from '../../src/terminal/emulator/xterm/widths.ts';
import { eventually } from './eventually.ts';

export const KEY = {
  prefix: '\x02',
  enter: '\r',
  tab: '\t',
  esc: '\x1b',
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
};

export function newTerminal(columns: number, rows: number) {
  const terminal = new xterm.Terminal({ cols: columns, rows, allowProposedApi: true, logLevel: 'off' });
  terminal.unicode.register(WIDTHS);
  terminal.unicode.activeVersion = WIDTHS.version;
  return terminal;
}

const STYLES = [
  'isBold',
  'isDim',
  'isItalic',
  'isUnderline',
  'isBlink',
  'isInverse',
  'isInvisible',
  'isStrikethrough',
  'isOverline',
];

/** Read through xterm's public interface, so that this also checks our reading of its internals. */
export function cellsOf(terminal, { x, y, columns, rows }): string[][] {
  const buffer = terminal.buffer.active;
  return Array.from({ length: rows }, (_, row) => {
    const line = buffer.getLine(buffer.baseY + y + row);
    const isWhole = (column) =>
      column >= 0 &&
      column + 1 < columns &&
      line.getCell(x + column).getWidth() === 2 &&
      line.getCell(x + column + 1).getWidth() === 0;
    return Array.from({ length: columns }, (_, column) => {
      if (isWhole(column - 1)) return '';
      const cell = line.getCell(x + column);
      const glyph = ((cell.getWidth() === 1 || isWhole(column)) && cell.getChars()) || ' ';
      const colours = [cell.isFgRGB(), cell.getFgColor(), cell.isBgRGB(), cell.getBgColor()];
      // With extended attributes xterm calls a cell underlined that is only a link, or whose underline is over.
      cell.bg &= ~HAS_EXTENDED;
      return [glyph, ...colours, ...STYLES.filter((style) => cell[style]())].join();
    });
  });
}

/** Set by `npm run test:piped`. */
export const IS_PIPED = !!process.env.SPINNEY_TEST_PIPED;

/** Has a command read /dev/tty, which no other process can open. Taking the pty's permissions would not stop root. */
export function piped(command: string[]): string[] {
  return ['/bin/sh', '-c', 'exec "$@" </dev/tty', 'sh', ...command];
}

/** A program in a real pty, and a terminal to look at what it draws. */
export class Screen {
  readonly terminal;
  readonly pty: IPty;
  readonly exited: Promise<{ exitCode: number; signal?: number }>;
  /** All that the program has written. */
  raw = '';
  private isOver = false;

  constructor(command: string[], { cwd, env, columns, rows }) {
    const [program, ...args] = IS_PIPED ? piped(command) : command;
    this.terminal = newTerminal(columns, rows);
    this.pty = spawn(program, args, { cwd, env, cols: columns, rows });
    this.pty.onData((data) => {
      this.raw += data;
      this.terminal.write(data);
    });
    this.exited = new Promise((done) => this.pty.onExit(done));
    this.pty.onExit(() => {
      this.isOver = true;
    });
  }

  get lines(): string[] {
    const buffer = this.terminal.buffer.active;
    return Array.from({ length: this.terminal.rows }, (_, y) =>
      buffer
        .getLine(buffer.baseY + y)
        .translateToString(true)
        .trimEnd(),
    );
  }

  get text(): string {
    return this.lines.join('\n');
  }

  /** The sidebar's row for a session, as one line, without the minutes that it has been in its state. */
  row(name: string): string {
    const lines = this.lines.slice(0, -1).map((line) => line.split(/[│┃┌┏]/)[0].replace('▌', ' '));
    const rows = lines.join('\n').split(/\n(?= *\d+ +\S )/);
    const row = rows.find((each) => each.split('\n')[0].split(/\s+/).includes(name)) ?? '';
    return row
      .replace(/ (<1|\d+)m *$/m, '')
      .replace(/\s+/g, ' ')
      .trim();
  }

  get cursor() {
    const { cursorX: x, cursorY: y } = this.terminal.buffer.active;
    return { x, y };
  }

  /** The cell where some text begins. */
  find(text: string) {
    const buffer = this.terminal.buffer.active;
    const y = this.lines.findIndex((line) => line.includes(text));
    const line = buffer.getLine(buffer.baseY + y);
    for (let x = 0; line && x < line.length; x++) {
      if (line.getCell(x).getWidth() > 0 && line.translateToString(false, x).startsWith(text))
        return { x, y, cell: line.getCell(x) };
    }
    throw new Error(`"${text}" is not on the screen:\n${this.text}`);
  }

  type(...keys: string[]): void {
    this.pty.write(keys.join(''));
  }

  /** The prefix, then a key. */
  press(key: string): void {
    this.type(KEY.prefix, key);
  }

  /** Has the terminal answer when it is asked for its background, as most do. Call it before the program can ask. */
  tellBackground(colour: string): void {
    this.terminal.parser.registerOscHandler(11, () => {
      this.pty.write(`\x1b]11;${colour}\x1b\\`);
      return true;
    });
  }

  paste(text: string): void {
    this.type('\x1b[200~', text, '\x1b[201~');
  }

  resize(columns: number, rows: number): void {
    this.terminal.resize(columns, rows);
    this.pty.resize(columns, rows);
  }

  async sees(...wanted: (string | RegExp)[]): Promise<void> {
    await eventually(() => {
      const missing = wanted.find((each) => !this.shows(each));
      if (missing) throw new Error(`Expected ${missing} on the screen:\n${this.text}`);
    });
  }

  async loses(unwanted: string | RegExp): Promise<void> {
    await eventually(() => {
      if (this.shows(unwanted)) throw new Error(`Expected ${unwanted} to leave the screen:\n${this.text}`);
    });
  }

  async dispose(): Promise<void> {
    if (!this.isOver) this.pty.kill('SIGHUP');
    // Nothing else limits a clean-up, so a program that outlasts its hang-up would hold up the whole suite.
    const timer = setTimeout(() => this.pty.kill('SIGKILL'), 30_000);
    await this.exited.finally(() => clearTimeout(timer));
  }

  private shows(wanted: string | RegExp): boolean {
    return typeof wanted === 'string' ? this.text.includes(wanted) : wanted.test(this.text);
  }
}
