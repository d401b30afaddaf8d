import { compact, isEqual } from 'es-toolkit';
import { Text } from 'ink';
import { memo, type ReactElement } from 'react';
import { widthOf } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { commandIn } from '../../terminal/input/key-names.ts';
import { labelOf } from '../input/keymap.ts';
import { ACCENT } from './state-look.ts';

/** 1 for a key of `keys`, and −1 for one of `back`. */
export type Step = 1 | -1;

/** A row of a key table. Dispatch, the hint line, help and the manual are all made from these. */
export interface Key {
  /** They all do the same. The first is the one that the screen names. */
  keys: string[];
  /** The keys that do it in the other direction. */
  back?: string[];
  description: string;
  /** A word or two for the hint line. Without it, the key is not shown there. */
  hint?: string;
  /** How the hint line writes the key, where that is not as its first names. */
  label?: string;
}

export type KeyTable = Record<string, Key>;

/** If `run` fails, now or later, the user is told. */
export interface Binding extends Key {
  run(step: Step): unknown;
}

/** In the order of their hints. Of two for one key the first wins, and `false` stands for one that does not apply now. */
export type Bindings = (Binding | false | undefined)[];

export function on(key: Key, run: Binding['run'], hint = key.hint): Binding {
  return { ...key, run, hint };
}

/** Binds keys of a table, by their names there. `false` is for one that does not apply now. */
export function bind<Name extends string>(
  table: Record<Name, Key>,
  runs: Partial<Record<Name, Binding['run'] | false>>,
): Bindings {
  return (Object.keys(runs) as Name[]).map((name) => runs[name] && on(table[name], runs[name]));
}

export function labelFor({ keys, back = [], label }: Key): string {
  return label ?? labelOf([...keys.slice(0, 1), ...back.slice(0, 1)]);
}

export function hintsOf(keys: (Key | false | undefined)[]): Hint[] {
  return compact(keys).flatMap((key): Hint[] => (key.hint ? [[labelFor(key), key.hint]] : []));
}

/** Undefined if the input is none of its keys. */
export function stepOf({ keys, back }: Key, input: Input): Step | undefined {
  const name = commandIn(input).replace(/^ $/, 'Space');
  if (keys.includes(name)) return 1;
  return back?.includes(name) ? -1 : undefined;
}

/** The same on every page. */
export const PAGE_KEYS = {
  move: { keys: ['j', 'Down'], back: ['k', 'Up'], description: 'down, up; on a page with a list, through the list' },
  line: { keys: ['J'], back: ['K'], description: 'scroll a line down, up' },
  screen: { keys: ['Space', 'PageDown'], back: ['b', 'PageUp'], description: 'scroll a screen down, up' },
  half: { keys: ['Ctrl+d'], back: ['Ctrl+u'], description: 'scroll half a screen down, up' },
  end: { keys: ['G', 'End'], back: ['g', 'Home'], description: 'go to the end, the start' },
  close: { keys: ['Esc', 'q', 'Ctrl+c'], description: 'close the page', hint: 'close' },
} satisfies KeyTable;

export const DONE: Key = { keys: ['Enter'], description: 'done', hint: 'done' };
export const SEND: Key = { keys: ['Enter', 'y'], description: 'send it', hint: 'send' };
export const CANCEL: Key = { keys: ['Esc', 'Ctrl+c'], description: 'close it', hint: 'cancel' };

/** For text of which `rows` lines show at once. `hint` goes with the keys that scroll by a screen. */
export function scrollKeys(rows: number, scrollBy: (lines: number) => void, hint?: string): Binding[] {
  const by = (lines: number) => (step: Step) => scrollBy(step * Math.max(1, lines));
  return [
    on(PAGE_KEYS.move, by(1)),
    on(PAGE_KEYS.line, by(1)),
    on(PAGE_KEYS.screen, by(rows), hint),
    on(PAGE_KEYS.half, by(Math.floor(rows / 2))),
    on(PAGE_KEYS.end, by(Number.POSITIVE_INFINITY)),
  ];
}

export type Hint = [key: string, meaning: string];

/** Drops whole hints from the end, but for the last `kept`: the way out, or the way to all the others. */
export function hintsWithin(hints: Hint[], columns: number, kept = 1): Hint[] {
  const fits = widthOf(hints.map((hint) => hint.join(' ')).join('  ')) <= columns;
  return fits || hints.length <= kept ? hints : hintsWithin(hints.toSpliced(-kept - 1, 1), columns, kept);
}

function HintLine({ hints }: { hints: Hint[] }): ReactElement {
  return (
    <Text wrap="truncate">
      {hints.map(([key, meaning], index) => (
        <Text key={key}>
          {index > 0 && '  '}
          <Text bold color={ACCENT}>
            {key}
          </Text>{' '}
          {meaning}
        </Text>
      ))}
    </Text>
  );
}

/** It is most of a page's components, and few keys change it. */
export const KeyHints = memo(HintLine, isEqual);
