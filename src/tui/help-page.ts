import type { ActionName } from '../config/keys.ts';
import type { Run } from '../protocol/screen.ts';
import type { Actions } from './action.ts';
import { type Drawing, type Page, readingHints, scrollFor } from './dialogs/page.ts';
import { PageFrame } from './dialogs/page-frame.ts';
import type { Regions } from './draw/regions.ts';
import { BOLD, glyphsOf, type Span, spread, styled, wrap } from './draw/spans.ts';
import type { Rect } from './geometry.ts';
import type { Input } from './input/decoder.ts';
import { nameIn } from './input/key-names.ts';
import { type Keymap, labelOf } from './input/keymap.ts';
import { widthOf } from './text.ts';
import type { Ui } from './ui.ts';
import { ACCENT } from './views/state-look.ts';

const COLUMN_WIDTH = 53;
const KEY_COLUMNS = 11;
const KEY = styled(ACCENT, 'bold');

const MARKS: [string, string][] = [
  ['● ! ◆ ○', 'working, needs you, done, idle'],
  ['✓ ✗ ■ ⊘', 'exited, failed, stopped, offline'],
  ['* - ⌂', 'marked, hidden, in the main checkout'],
];

type Line = Span[];

function section(title: string, rows: [key: string, meaning: Span[]][]): Line[] {
  const lines = rows.map(([key, meaning]): Line => {
    const gap = ' '.repeat(Math.max(1, KEY_COLUMNS - widthOf(key)));
    return [[` ${key}${gap}`, KEY], ...meaning];
  });
  return [[[` ${title}`, BOLD]], ...lines, []];
}

function sectionsOf(groups: Record<string, Actions>, { keys, direct }: Keymap): Line[][] {
  const ofActions = Object.entries(groups).map(([title, actions]) =>
    section(
      title,
      Object.entries(actions).map(([name, { description }]) => {
        const chords = labelOf(direct[name as ActionName]);
        return [labelOf(keys[name as ActionName]), [[description], [chords && `  (${chords})`, KEY]]];
      }),
    ),
  );
  return [
    ...ofActions,
    section(
      'In the sidebar',
      MARKS.map(([marks, meaning]) => [marks, [[meaning]]]),
    ),
  ];
}

/** Whole sections, in order, in columns that are as short as they can be. */
function inColumns(sections: Line[][], most: number): Line[][] {
  for (let height = 1; ; height++) {
    const columns: Line[][] = [];
    for (const lines of sections) {
      const last = columns.at(-1);
      if (last && last.length + lines.length <= height) last.push(...lines);
      else columns.push([...lines]);
    }
    if (columns.length <= most) return columns;
  }
}

/** Every action with the keys that it has now. */
export class HelpPage implements Page {
  readonly kind = 'page';
  private top = 0;
  private rows = 1;

  constructor(
    private readonly ui: Ui,
    private readonly groups: Record<string, Actions>,
  ) {}

  input(input: Input): void {
    const step = scrollFor(nameIn(input), this.rows);
    this.top += step ?? 0;
    this.ui.update(step ? {} : { dialog: null });
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const frame = new PageFrame(screen, regions);
    const body = this.body(screen.columns);
    this.rows = frame.body.rows;
    this.top = Math.max(0, Math.min(body.length - this.rows, this.top));
    const title = `${this.ui.state.prefixKeys.join(' or ')}, then a key; twice sends it to the pane`;
    frame.chrome({ label: 'Keys', title, alert: '' }, readingHints(body.length, this.top, this.rows));
    frame.lines(frame.body, body.slice(this.top));
    return { layers: frame.layers, cursor: null };
  }

  private body(width: number): Run[][] {
    const { keymap } = this.ui.state;
    const most = Math.max(1, Math.floor(width / COLUMN_WIDTH));
    const columns = inColumns(sectionsOf(this.groups, keymap), most);
    const height = Math.max(...columns.map(({ length }) => length)) - 1;
    const table = Array.from({ length: height }, (_, y) =>
      columns.flatMap((lines) => spread(lines[y] ?? [], [], Math.floor(width / most))),
    );
    const clashes = keymap.clashes.flatMap((text) => wrap(glyphsOf([[` ${text}`, styled('yellow')]]), width, true));
    return [...clashes, ...table];
  }
}
