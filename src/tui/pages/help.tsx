import { type ReactElement, useMemo } from 'react';
import type { ActionName } from '../../config/keys.ts';
import type { Run } from '../../protocol/panes/screen.ts';
import { BOLD, prose, type Span, spread, styled } from '../../terminal/cells/spans.ts';
import { widthOf } from '../../terminal/cells/text.ts';
import type { Actions } from '../app/actions/action.ts';
import type { Ui } from '../app/ui.ts';
import { type Keymap, labelOf } from '../input/keymap.ts';
import { on, PAGE_KEYS } from '../widgets/keys.ts';
import { useModal } from '../widgets/modal-context.ts';
import { PageFrame, usePageSize } from '../widgets/page-frame.tsx';
import { ScrollView, useScroll } from '../widgets/scroll-view.tsx';
import { ACCENT } from '../widgets/state-look.ts';

const COLUMN_WIDTH = 53;
const KEY_COLUMNS = 11;
const KEY = styled(ACCENT, 'bold');

const MARKS: [string, string][] = [
  ['● ! ◆ ○', 'working, needs you, done, idle'],
  ['✓ ✗ ■ ⊘', 'exited, failed, stopped, offline'],
  ['* - ⌂', 'marked, hidden, in the main checkout'],
];

type Line = Span[];

export function openHelp(ui: Ui, groups: Record<string, Actions>): void {
  ui.open('page', <HelpPage ui={ui} groups={groups} />);
}

/** Every action with the keys that it has now. Any key that does not scroll closes it. */
function HelpPage({ ui, groups }: { ui: Ui; groups: Record<string, Actions> }): ReactElement {
  const { close } = useModal();
  const { columns, rows } = usePageSize();
  const { keymap, prefixKeys } = ui.state;
  const lines = useMemo(() => linesOf(groups, keymap, columns), [groups, keymap, columns]);
  const scroll = useScroll(lines.length, rows);
  const title = `${prefixKeys.join(' or ')}, then a key; twice sends it to the pane`;
  return (
    <PageFrame label="Keys" title={title} keys={[...scroll.keys, on(PAGE_KEYS.close, close)]} onOther={close}>
      <ScrollView scroll={scroll} items={lines} line={(line) => line} />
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
