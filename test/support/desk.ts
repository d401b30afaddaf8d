import { EventEmitter } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { CELL, TAIL, textOf } from '../../src/terminal/cells/grid.ts';
import { InputDecoder } from '../../src/terminal/input/decoder.ts';
import { ScreenLayers } from '../../src/tui/app/screen-layers.tsx';
import { blankState, withOverview } from '../../src/tui/app/state.ts';
import { Ui } from '../../src/tui/app/ui.ts';
import { ViewCache } from '../../src/tui/ink/view-cache.ts';
import { Keyboard } from '../../src/tui/input/keyboard.ts';
import { keymapOf } from '../../src/tui/input/keymap.ts';

export const PREFIX = '\x02';

const views = new ViewCache(false);

function sessionCalled(name: string) {
  return {
    ...{ id: name, name, host: null, agent: 'claude', state: 'idle', pid: 1, isolated: true, path: name },
    ...{ branch: `worktree-${name}`, target: 'main', ahead: 1, behind: 0, added: 0, removed: 0, conflictsWith: [] },
    listening: [],
  };
}

/** The UI's keys, mouse and drawing in one process, with sessions s1, s2… and no server. */
export class Desk {
  readonly ui: Ui;
  /** What has reached each pane. */
  readonly typed: Record<string, string> = {};
  /** The methods called, in order. */
  readonly calls: string[] = [];
  /** What each method was last called with. */
  readonly params: Record<string, unknown> = {};
  /** A method that is not here never answers. */
  methods: Record<string, (params) => unknown> = {};
  readonly keyboard: Keyboard;

  constructor(count: number, { columns = 120, rows = 35, settings = {}, createRoot = undefined } = {}) {
    const client = Object.assign(new EventEmitter(), {
      call: async (method: string, params) => {
        this.calls.push(method);
        this.params[method] = params;
        return this.methods[method] ? this.methods[method](params) : new Promise(() => {});
      },
      tell: (method: string, params) => {
        const { session, data = '' } = params;
        this.params[method] = params;
        if (session) this.typed[session] = (this.typed[session] ?? '') + data;
      },
    });
    const chosen = { prefixKeys: ['Ctrl+b'], keymap: keymapOf(settings, ['Ctrl+b']), mouse: true };
    this.ui = new Ui(blankState({ columns, rows }, chosen), client, '', createRoot);
    this.keyboard = new Keyboard(this.ui);
    this.show(Array.from({ length: count }, (_, index) => sessionCalled(`s${index + 1}`)));
  }

  get state() {
    return this.ui.state;
  }

  /** Where the terminal's cursor is, as column and row, unless a pane has it. */
  get cursor() {
    return this.screen.cursor;
  }

  /** All but the panes' own cells. */
  get lines(): string[] {
    const { columns, rows } = this.state.size;
    const screen = Array.from({ length: rows }, () => Array<string>(columns).fill(' '));
    for (const { rect, grid } of this.screen.layers) {
      for (let y = 0; y < Math.min(rect.rows, grid.rows); y++) {
        for (let x = 0; x < Math.min(rect.columns, grid.columns); x++) {
          const glyph = grid.cells[(y * grid.columns + x) * CELL];
          screen[rect.y + y][rect.x + x] = glyph === TAIL ? '' : textOf(glyph);
        }
      }
    }
    return screen.map((cells) => cells.join('').trimEnd());
  }

  get text(): string {
    return this.lines.join('\n');
  }

  /** Each part is a read of its own. */
  type(...parts: string[]): void {
    for (const part of parts) {
      const decoder = new InputDecoder();
      for (const input of [...decoder.push(Buffer.from(part)), ...decoder.flush()]) this.keyboard.route(input);
    }
  }

  press(...keys: string[]): void {
    for (const key of keys) this.type(PREFIX, key);
  }

  click(x: number, y: number): void {
    this.type(`\x1b[<0;${x + 1};${y + 1}M`, `\x1b[<0;${x + 1};${y + 1}m`);
  }

  wheelDown(x: number, y: number): void {
    this.type(`\x1b[<65;${x + 1};${y + 1}M`);
  }

  /** The session goes, by no doing of the user's. */
  lose(name: string): void {
    this.show(this.state.sessions.filter((session) => session.name !== name));
  }

  /** Tasks q1, q2… join the backlog. */
  queue(count: number, place = {}): void {
    const tasks = Array.from({ length: count }, (_, index) => {
      const queued = { position: index + 1, after: null, reason: 'Waits for a place. At work: s1.' };
      const row = { state: 'queued', pid: null, path: '', branch: null, task: `Task ${index + 1}`, queued };
      return { ...sessionCalled(`q${index + 1}`), ...row, ...place };
    });
    this.show([...this.state.sessions, ...tasks]);
  }

  /** Lets the answers to calls arrive, and those to the calls that follow from them. */
  async settle(): Promise<void> {
    await turn();
    this.state.dialog?.render();
    await turn();
  }

  /** A session changes, by no doing of the user's. */
  change(name: string, changes: object): void {
    this.show(this.state.sessions.map((session) => (session.name === name ? { ...session, ...changes } : session)));
  }

  private get screen(): ScreenLayers {
    return new ScreenLayers(this.state, views);
  }

  private show(sessions): void {
    this.ui.update(
      withOverview(this.state, { project: { name: 'shop', branch: 'main', hasGit: true }, sessions, pending: [] }),
    );
  }
}
