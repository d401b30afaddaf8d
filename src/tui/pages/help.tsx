import { mapValues } from 'es-toolkit';
import { type ReactElement, useMemo } from 'react';
import type { ActionName } from '../../config/keys.ts';
import type { Run } from '../../protocol/screen.ts';
import { BOLD, prose, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { widthOf } from '../../terminal/cells/text.ts';
import type { Actions } from '../app/actions/action.ts';
import type { Ui } from '../app/ui.ts';
import { type Keymap, labelOf } from '../input/keymap.ts';
import { Lines, useScroll } from '../widgets/cells.tsx';
import { PageFrame, usePage } from '../widgets/frames.tsx';
import { ACCENTED } from '../widgets/state-look.ts';

const COLUMN_WIDTH = 53;
const KEY_COLUMNS = 11;

type Line = Span[];

const MARKS = [
  lineOf('● ! ◆ ○', 'working, needs you, done, idle'),
  lineOf('✓ ✗ ■ ⊘ ◷', 'exited, failed, stopped, offline, limit'),
  lineOf('⋯ 3.', 'queued tasks, place in their order'),
  lineOf('⌥ ⌂', 'on its own branch, in the main checkout'),
  lineOf('± ⊠ ✗ 2', 'uncommitted changes, locked, conflicts'),
  lineOf('⇥ ✓ ✗ ~', 'to merge; check passed, failed, stale'),
  lineOf('↑ ↓ + −', 'commits ahead, behind; lines changed'),
  lineOf('* - 42% Σ', 'marked, hidden, context used, total use'),
  lineOf('#12 ≡2', 'pull request, its unresolved threads'),
  lineOf('◌ ✓ ✗ CI', 'its checks: running, passed, failed'),
  lineOf('◌ ✓ ✗ rev', 'review: due, approved, changes asked'),
];

export function openHelp(ui: Ui, groups: Record<string, Actions>): void {
  ui.open('page', <HelpPage ui={ui} groups={groups} />);
}

/** Every action with the keys that it has now. Any key that does not scroll closes it. */
function HelpPage({ ui, groups }: { ui: Ui; groups: Record<string, Actions> }): ReactElement {
  const { close, closeKey, columns, rows } = usePage();
  const { keymap, prefixKeys } = ui.state;
  const lines = useMemo(() => linesOf(groups, keymap, columns), [groups, keymap, columns]);
  const { shown, keys } = useScroll(lines, rows);
  const title = `${prefixKeys.join(' or ')}, then a key; twice sends it to the pane`;
  return (
    <PageFrame label="Keys" title={title} keys={[...keys, closeKey]} onOther={close}>
      <Lines lines={shown} />
    </PageFrame>
  );
}

function linesOf(groups: Record<string, Actions>, keymap: Keymap, width: number): Run[][] {
  const most = Math.max(1, Math.floor(width / COLUMN_WIDTH));
  const columns = inColumns(sectionsOf(groups, keymap), most);
  const height = Math.max(...columns.map(({ length }) => length)) - 1;
  const table = Array.from({ length: height }, (_, y) =>
    columns.flatMap((lines) => spread(lines[y] ?? [], [], Math.floor(width / most))),
  );
  const clashes = keymap.clashes.map((text): Line => [[` ${text}`, styled('yellow')]]);
  return [...prose(clashes, width), ...table];
}

function lineOf(key: string, meaning: string, chords = ''): Line {
  const gap = ' '.repeat(Math.max(1, KEY_COLUMNS - widthOf(key)));
  return [[` ${key}${gap}`, ACCENTED], [meaning], [chords && `  (${chords})`, ACCENTED]];
}

function sectionsOf(groups: Record<string, Actions>, { keys, direct }: Keymap): Line[][] {
  const ofActions = mapValues(groups, (actions) =>
    Object.entries(actions).map(([name, { description }]) =>
      lineOf(labelOf(keys[name as ActionName]), description, labelOf(direct[name as ActionName])),
    ),
  );
  const sections = Object.entries({ ...ofActions, 'In the sidebar': MARKS });
  return sections.map(([title, lines]) => [[[` ${title}`, BOLD]], ...lines, []]);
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
