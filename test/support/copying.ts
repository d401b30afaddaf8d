import { PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import type { SpinneyError } from '../../src/base/errors.ts';
import { Attribute } from '../../src/protocol/screen.ts';
import { Viewers } from '../../src/sessions/view/viewers.ts';
import { CELL, type Grid, TAIL, textOf } from '../../src/terminal/cells/grid.ts';
import { Emulator } from '../../src/terminal/emulator/emulator.ts';
import { InputDecoder } from '../../src/terminal/input/decoder.ts';
import { Ui } from '../../src/tui/app/ui.ts';
import { enterCopyMode, mouseOverPane, pasteCopied } from '../../src/tui/copy/actions.ts';
import { keymapOf } from '../../src/tui/input/keymap.ts';

const SESSION = { id: 'one', name: 'one', state: 'running', pid: 1 };

export function numbered(count: number, from = 1): string {
  return Array.from({ length: count }, (_, index) => `line ${from + index}\n`).join('');
}

function rowsOf({ cells, columns, rows }: Grid, keeps = (_attributes: number) => true): string[] {
  return Array.from({ length: rows }, (_, y) => {
    let text = '';
    for (let at = y * columns * CELL; at < (y + 1) * columns * CELL; at += CELL)
      if (cells[at] !== TAIL && keeps(cells[at + 3])) text += textOf(cells[at]);
    return text.trimEnd();
  });
}

/** Copy mode over a real emulator and the server's own methods, in one process, with a link that a test can hold up. */
export class CopyPane {
  readonly emulator: Emulator;
  readonly ui: Ui;
  /** The methods called, in order. */
  readonly calls: string[] = [];
  /** What has reached the program. */
  readonly received: { data: string; paste?: boolean }[] = [];
  /** While it is set, the server fails at every call. */
  failure?: SpinneyError;
  private size: { columns: number; rows: number };
  private readonly socket = new PassThrough();
  private readonly server = new Viewers({ stateDir: '/nonexistent', all: [], open: () => this, on() {} }).join(
    this.socket,
  );
  private link = Promise.resolve();

  constructor(output: string, { columns = 40, rows = 6, scrollback = 100_000 } = {}) {
    this.size = { columns, rows };
    this.emulator = new Emulator(this.size, scrollback);
    this.print(output);
    const client = {
      call: (method, params) => this.call(method, params),
      tell: (_, { session, ...input }) => this.received.push(input),
    };
    const keys = { prefixKeys: ['Ctrl+b'], keymap: keymapOf({}, ['Ctrl+b']) };
    const state = { sessions: [SESSION], focus: SESSION.id, overlays: {}, dialog: null, ...keys };
    this.ui = new Ui(state, client, '');
    this.ui.on('change', () => this.draw());
  }

  get overlay() {
    return this.ui.state.overlays[SESSION.id];
  }

  /** The text alone, without the label and the search field. */
  get rows(): string[] {
    return rowsOf(this.draw().layers[0].grid);
  }

  get overlays(): string {
    return this.draw()
      .layers.slice(1)
      .flatMap(({ grid }) => rowsOf(grid))
      .join('\n')
      .replace(/\s+/g, ' ')
      .trim();
  }

  get cursor(): [number, number] | undefined {
    return this.draw().cursor?.slice(0, 2);
  }

  /** The rest of the cursor's row. */
  get atCursor(): string {
    const [x, y] = this.cursor;
    return this.rows[y].slice(x);
  }

  /** What each row shows with an attribute. Rows with none are left out. */
  shown(attribute: keyof typeof Attribute, withColour = true): string[] {
    const { grid } = this.draw(withColour).layers[0];
    return rowsOf(grid, (attributes) => (attributes & Attribute[attribute]) !== 0).filter(Boolean);
  }

  draw(withColour = true) {
    return this.overlay?.draw({ x: 0, y: 0, ...this.size }, withColour);
  }

  print(output: string): void {
    this.emulator.write(output.replaceAll('\n', '\r\n'));
  }

  resize(columns: number, rows: number): void {
    this.size = { columns, rows };
    this.emulator.resize(this.size);
  }

  /** No call is answered until the function that this returns is called. */
  stall(): () => Promise<void> {
    let release: () => void;
    this.link = new Promise((resolve) => {
      release = resolve;
    });
    return () => {
      release();
      return turn();
    };
  }

  loseClient(): void {
    this.socket.emit('close');
  }

  async enter(key = '['): Promise<this> {
    enterCopyMode(this.ui, SESSION, key);
    await turn();
    return this;
  }

  async type(keys: string): Promise<void> {
    const decoder = new InputDecoder();
    for (const input of [...decoder.push(Buffer.from(keys)), ...decoder.flush()]) {
      if (this.overlay) this.overlay.input(input);
      else this.received.push({ data: input.key });
    }
    await turn();
  }

  async paste(): Promise<void> {
    pasteCopied(this.ui, SESSION);
    await turn();
  }

  /** Opens copy mode, types, and returns what was copied. */
  async copies(keys: string): Promise<string> {
    this.ui.clipboard.text = undefined;
    await this.enter();
    await this.type(keys);
    return this.ui.clipboard.text;
  }

  /** The events arrive together, so that clicks are always quick enough to be double. */
  async mouse(...events: [kind: string, x?: number, y?: number, more?: object][]): Promise<void> {
    for (const [kind, x = 0, y = 0, more] of events) {
      const what = kind.startsWith('wheel') ? { kind: 'press', button: kind } : { kind, button: 'left' };
      const event = { ...what, x, y, shift: false, alt: false, ctrl: false, ...more };
      mouseOverPane(this.ui, SESSION, event);
    }
    await turn();
  }

  async call(method: string, params: object): Promise<unknown> {
    this.calls.push(method);
    if (this.failure) throw this.failure;
    const result = JSON.stringify(this.server.call(method, params));
    await this.link;
    return JSON.parse(result);
  }
}
