import { stripVTControlCharacters } from 'node:util';
import { cleanup, render } from 'ink-testing-library';
import stringWidth from 'string-width';
import { afterEach, expect, test } from 'vitest';
import { hintsFor, keymapOf } from '../../src/tui/input/keymap.ts';
import { StatusBar } from '../../src/tui/layout/status-bar.tsx';
import { actionsWhenEnded, EndedBanner, TileTitle, titleOf } from '../../src/tui/layout/tile.tsx';
import { SidebarLine } from '../../src/tui/sidebar/draw.tsx';
import { linesOf } from '../../src/tui/sidebar/session-row.ts';

afterEach(cleanup);

/** Without colour, so that these also show that no meaning rests on it. */
const drawn = (element) =>
  stripVTControlCharacters(render(element).lastFrame())
    .split('\n')
    .map((line) => line.trimEnd());

const SESSION = {
  name: 'fix-login',
  agent: 'claude',
  state: 'running',
  exitCode: null,
  isolated: true,
  conflictsWith: [],
  branch: 'worktree-fix-login',
  dirty: true,
  locked: true,
  ahead: 2,
  behind: 1,
  added: 48,
  removed: 7,
  problem: null,
};

function row(session = {}, options = {}) {
  const props = { number: 1, focused: true, selected: false, pending: false, height: 3, columns: 34, ...options };
  return linesOf({ ...props, session: { ...SESSION, ...session } }).flatMap((line) =>
    drawn(<SidebarLine {...props} {...line} />),
  );
}

test('a sidebar row shows state, branch, dirt, counts and lock', () => {
  expect(row()).toEqual([
    '▌ 1 ● fix-login           running',
    '▌   worktree-fix-login',
    '▌   dirty ↑2 ↓1 +48 −7 locked',
  ]);
});

test('in two lines it still shows them all', () => {
  expect(row({}, { height: 2, columns: 30, focused: false })).toEqual([
    '  1 ● fix-login  dirty locked',
    '    …fix-login   ↑2 ↓1 +48 −7',
  ]);
});

test('a plain session is marked apart, and an unread status is not passed off as clean', () => {
  const quiet = {
    isolated: false,
    branch: 'main',
    dirty: false,
    locked: false,
    ahead: 0,
    behind: 0,
    added: 0,
    removed: 0,
  };
  expect(row(quiet, { pending: true }).slice(1)).toEqual(['▌   ⌂ main', '▌   …']);
});

test('long names and large counts are cut before the lock is', () => {
  const huge = {
    name: '日本語'.repeat(9),
    branch: 'x'.repeat(80),
    ahead: 1234,
    behind: 5678,
    added: 123_456,
    removed: 99_999,
  };
  for (const height of [2, 3]) {
    const lines = row(huge, { height, columns: 30, number: 100 });
    expect(lines).toHaveLength(height);
    expect(Math.max(...lines.map((line) => stringWidth(line)))).toBe(29);
    expect(lines.join('\n')).toMatch(/dirty.* locked/);
  }
});

test("a tile's title fills its width, and is heavy when focused", () => {
  const title = (props) => drawn(<TileTitle {...SESSION} number={2} columns={30} {...props} />);
  expect(title({ focused: true })).toEqual(['┏ 2 fix-login · claude ━━━━━━━']);
  expect(title({ focused: false, agent: '\x1b[2J' })).toEqual(['┌ 2 fix-login · ␛[2J ─────────']);
});

test('a title says "unguarded" only of an agent whose guard cannot run', () => {
  const noteFor = (guard) =>
    titleOf({ ...SESSION, pid: 1, guarded: false, unguarded: null, ...guard }, false).note?.text;
  expect([{}, { guarded: true }, { unguarded: 'hooks are off' }].map(noteFor)).toEqual([
    undefined,
    'guarded',
    'unguarded',
  ]);
});

test('an ended pane says what was kept and offers merge or discard', () => {
  const session = { ...SESSION, state: 'exited', exitCode: 0 };
  const hints = hintsFor({ keymap: keymapOf({}, []) }, actionsWhenEnded(session));
  expect(drawn(<EndedBanner session={session} hints={hints} pending={false} columns={49} />)).toEqual([
    ` ✓ exited 0 ${'╌'.repeat(37)}`,
    ' Work kept: 2 commits, uncommitted changes.',
    ' v review  m merge  x discard  r restart  t shell',
  ]);
});

test('a narrow status bar drops hints but keeps help, and a long message wraps', () => {
  const hints = [
    ['n', 'new'],
    ['m', 'merge'],
    ['x', 'discard'],
    ['?', 'help'],
  ];
  const bar = (message) =>
    drawn(<StatusBar lead="Ctrl+b then" armed={false} hints={hints} message={message} place="page 1/2" columns={48} />);
  expect(bar(null)).toEqual([' Ctrl+b then  n new  m merge  ? help   page 1/2']);
  expect(bar('Merged it. Its worktree stays: it changed during the merge.').join('')).toContain('during the merge.');
});
