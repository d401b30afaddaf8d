import { clamp } from 'es-toolkit';
import type { Position } from '../../protocol/methods/panes.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { commandIn, isText, latinName, nameIn } from '../../terminal/input/key-names.ts';
import type { CopyState } from './copy-state.ts';
import { compare } from './history.ts';
import {
  BIG_WORD,
  type Direction,
  step,
  toGlyph,
  toParagraph,
  toWord,
  VI_WORD,
  type WordRule,
  wordAt,
} from './motions.ts';
import type { Selection, Shape } from './selection.ts';

/** Enough for the number of any line. */
const MAX_COUNT_DIGITS = 6;

/** `count` is 1 where none was typed. */
type Command = (state: CopyState, count: number) => void;

interface CopyKeys {
  description: string;
  /** By the key's name. */
  commands: Record<string, Command>;
}

function repeated(motion: (state: CopyState, from: Position) => Position | undefined): Command {
  return (state, count) => {
    let at = state.view.cursor;
    for (let left = count; left > 0; left--) {
      const next = motion(state, at);
      if (!next || compare(next, at) === 0) break;
      at = next;
    }
    state.view.moveTo(at);
  };
}

const sideways = (direction: Direction): Command =>
  repeated(({ history, view, roams }, from) => {
    if (!roams) return step(history, from, direction);
    const beside = direction === 1 ? history.line(from.line).after(from.cell) : from.cell - 1;
    const row = view.rowOf(from);
    return view.at(row, beside - row.cell);
  });

const byWord = (direction: Direction, side: Direction, rule: WordRule): Command =>
  repeated(({ history }, from) => toWord(history, from, direction, side, rule));

const byParagraph = (direction: Direction): Command =>
  repeated(({ history }, from) => toParagraph(history, from, direction));

function byRow(direction: Direction): Command {
  return ({ view, roams }, count) => view.moveBy(direction * count, roams);
}

function scroll(direction: Direction): Command {
  return ({ view, roams }, count) => view.scroll(direction * count, roams);
}

/** A whole screen keeps a row of the last one in sight. */
function page(direction: Direction, part: 'half' | 'whole'): Command {
  return ({ view, roams }, count) => {
    const rows = part === 'half' ? view.size.rows >> 1 : view.size.rows - 1;
    view.page(direction * count * Math.max(1, rows), roams);
  };
}

function along(place: 'start' | 'first' | 'last'): Command {
  return ({ view, history }) => {
    const { line } = view.cursor;
    const cell = place === 'start' ? 0 : history.line(line)[place];
    view.moveTo({ line, cell }, place === 'last' ? Number.POSITIVE_INFINITY : undefined);
  };
}

function toEnd(direction: Direction): Command {
  return (state, count) => {
    const { history, view } = state;
    const end = direction === 1 ? history.lastLine : 0;
    const line = state.count === '' ? end : Math.min(count - 1, history.lastLine);
    view.jumpTo({ line, cell: history.line(line).first });
  };
}

/** vi's `gg` must not undo the count of its first half. */
const toTop: Command = (state, count) => {
  if (!/^\d+g$/.test(state.lastKey) || state.count !== '') toEnd(-1)(state, count);
};

function toRow(indexOf: (rows: number, count: number) => number): Command {
  return ({ view, history }, count) => {
    const { rows } = view;
    const row = rows[clamp(indexOf(rows.length, count), 0, rows.length - 1)];
    if (row) view.moveTo(view.at(row, history.line(row.line).first - row.cell));
  };
}

function find(direction: Direction, stopsShort: boolean): Command {
  return (state, count) => {
    state.awaiting = (glyph) => {
      state.lastFind = { glyph, direction, stopsShort };
      state.view.moveTo(toGlyph(state.history, state.view.cursor, state.lastFind, count, false));
    };
  };
}

function findAgain(turn: Direction): Command {
  return ({ history, view, lastFind }, count) => {
    if (!lastFind) return;
    const direction = lastFind.direction === turn ? 1 : -1;
    view.moveTo(toGlyph(history, view.cursor, { ...lastFind, direction }, count, true));
  };
}

function searchWord(direction: Direction): Command {
  return (state) => {
    const [first, last] = wordAt(state.history, state.view.cursor, VI_WORD);
    const line = state.history.line(first.line);
    const text = line.slice(first.cell, line.after(last.cell)).trim();
    if (text !== '') state.search({ text, direction }, first);
  };
}

function select(shape: Shape): Command {
  return (state) => state.select(shape);
}

const selectWord: Command = (state) => {
  state.awaiting = (typed) => {
    const name = latinName(typed);
    const rule = name === 'w' ? VI_WORD : name === 'W' ? BIG_WORD : undefined;
    if (rule) state.selectBetween('characters', ...wordAt(state.history, state.view.cursor, rule));
  };
};

const swapEnds: Command = (state) => {
  const { selection } = state;
  if (selection) state.selectBetween(selection.shape, selection.head, selection.anchor);
};

function copyAndLeave(state: CopyState, selection: Selection): void {
  if (!state.copy(selection)) state.effects.say('There were only blanks, so nothing was copied.');
  state.effects.leave();
}

const yank: Command = (state) => {
  if (state.selection) copyAndLeave(state, state.selection);
  else state.effects.say('Nothing is selected. v starts a selection, and Y copies the line.');
};

const yankLines: Command = (state, count) => {
  const { cursor } = state.view;
  const head = { line: Math.min(cursor.line + count - 1, state.history.lastLine), cell: 0 };
  copyAndLeave(state, { anchor: cursor, head, ...state.selection, shape: 'lines' });
};

const leave: Command = ({ effects }) => effects.leave();

const keys = (description: string, commands: CopyKeys['commands']): CopyKeys => ({ description, commands });

/** The one table behind copy mode's dispatch and its page in the manual. */
export const COPY_KEYS: CopyKeys[] = [
  keys('left, down, up, right', { h: sideways(-1), j: byRow(1), k: byRow(-1), l: sideways(1) }),
  keys('the same', { Left: sideways(-1), Down: byRow(1), Up: byRow(-1), Right: sideways(1) }),
  keys('next word, previous word, end of the word', {
    w: byWord(1, -1, VI_WORD),
    b: byWord(-1, -1, VI_WORD),
    e: byWord(1, 1, VI_WORD),
  }),
  keys('the same, where only blanks end a word', {
    W: byWord(1, -1, BIG_WORD),
    B: byWord(-1, -1, BIG_WORD),
    E: byWord(1, 1, BIG_WORD),
  }),
  keys("the line's start, its first character, its last", { 0: along('start'), '^': along('first'), $: along('last') }),
  keys("the line's start, its end", { Home: along('start'), End: along('last') }),
  keys('to the character typed next, forwards or back', { f: find(1, false), F: find(-1, false) }),
  keys('the same, stopping short of it', { t: find(1, true), T: find(-1, true) }),
  keys('repeat the last f or t, and the other way', { ';': findAgain(1), ',': findAgain(-1) }),
  keys('previous, next blank line', { '{': byParagraph(-1), '}': byParagraph(1) }),
  keys('top, middle, bottom of the pane', {
    H: toRow((_, count) => count - 1),
    M: toRow((rows) => (rows - 1) >> 1),
    L: toRow((rows, count) => rows - count),
  }),
  keys('oldest, newest line; after a number, that line', { g: toTop, G: toEnd(1) }),
  keys('scroll a row up, down', { 'Ctrl+y': scroll(-1), 'Ctrl+e': scroll(1) }),
  keys('half a screen up, down', { 'Ctrl+u': page(-1, 'half'), 'Ctrl+d': page(1, 'half') }),
  keys('a screen up, down', { PageUp: page(-1, 'whole'), PageDown: page(1, 'whole') }),
  keys('the same; press a prefix twice', { 'Ctrl+b': page(-1, 'whole'), 'Ctrl+f': page(1, 'whole') }),
  keys('search up, down', { '?': (state) => state.openPrompt(-1), '/': (state) => state.openPrompt(1) }),
  keys('search up, down for the word at the cursor', { '#': searchWord(-1), '*': searchWord(1) }),
  keys('next, previous match', {
    n: (state, count) => state.searchAgain(1, count),
    N: (state, count) => state.searchAgain(-1, count),
  }),
  keys('select characters', { v: select('characters'), ' ': select('characters') }),
  keys('select lines, a block', { V: select('lines'), 'Ctrl+v': select('block') }),
  keys('with `w` or `W` after it, select the word', { i: selectWord }),
  keys('to the other end of the selection', { o: swapEnds }),
  keys('copy the selection, and leave', {
    y: yank,
    Enter: (state, count) => (state.mark ? yank : leave)(state, count),
  }),
  keys('copy the line, and leave', { Y: yankLines }),
  keys('drop the selection; without one, leave', {
    Esc: (state) => (state.mark ? state.select(state.mark.shape) : state.effects.leave()),
  }),
  keys('leave', { q: leave, 'Ctrl+c': leave }),
];

const COMMANDS = new Map(COPY_KEYS.flatMap(({ commands }) => Object.entries(commands)));

export function press(state: CopyState, input: Input): void {
  const name = commandIn(input);
  const { prompt, awaiting, count } = state;
  state.copied = undefined;
  if (prompt) {
    state.typeInPrompt(prompt, input);
  } else if (awaiting) {
    if ('key' in input && isText(input.key)) awaiting(nameIn(input));
    state.awaiting = undefined;
  } else if (/^\d$/.test(name) && count + name !== '0') {
    state.count = (count + name).slice(0, MAX_COUNT_DIGITS);
    return;
  } else if ('paste' in input) {
    state.effects.say('Copy mode takes no paste. q leaves it.');
  } else if (name !== 'Esc' || count === '') {
    COMMANDS.get(name)?.(state, Number(count) || 1);
  }
  state.count = '';
  state.lastKey = prompt || awaiting ? '' : count + name;
}
