import { clamp, compact } from 'es-toolkit';
import { Box, Text } from 'ink';
import { type ReactElement, useState } from 'react';
import { abridged, printable } from '../../base/text.ts';
import type { Run } from '../../protocol/screen.ts';
import { listWork, summariseWork, type Work } from '../../protocol/sessions.ts';
import { BOLD, glyphsOf } from '../../terminal/cells/spans.ts';
import { fit, padded, widthOf, wrapped } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { isText } from '../../terminal/input/key-names.ts';
import type { Ui } from '../app/ui.ts';
import { Lines } from '../widgets/cells.tsx';
import { CutLines, DialogFrame, useDialog } from '../widgets/frames.tsx';
import { type KeyTable, on } from '../widgets/keys.tsx';
import { ACCENTED } from '../widgets/state-look.ts';

const LABEL_COLUMNS = 15;
const MAX_ITEM_LINES = 3;

export const CONFIRM_KEYS = {
  yes: { keys: ['y', 'Y'], description: 'yes' },
  no: {
    keys: ['n', 'Esc', 'Ctrl+c'],
    description: 'no; so is any letter that the question does not list',
    hint: 'cancel',
  },
  point: { keys: ['Down'], back: ['Up'], description: 'choose a session, in a merge of several', hint: 'choose' },
} satisfies KeyTable;

/** A choice that a key changes before the answer is given. */
export interface Option {
  key: string;
  label: string;
  value: string | boolean;
  /** How many lines its value may take, if more than one. */
  maxLines?: number;
  onKey(): void;
}

/** An option that is on or off. */
export function useToggle(key: string, label: string, isOnAtFirst = false): Option & { value: boolean } {
  const [value, setValue] = useState(isOnAtFirst);
  return { key, label, value, onKey: () => setValue(!value) };
}

interface ConfirmProps {
  title: string;
  work?: Work;
  /** What it is about, where that is several things. */
  items?: string[];
  /** One of the items is pointed at, and the arrow keys move that. */
  pointer?: { at: number; moveTo(at: number): void };
  options?: (Option | false)[];
  text: string;
  warning?: string;
  verb: string;
  /** The dialog has closed by then. */
  onYes(): Promise<unknown>;
}

/** Names, and words about each in a column. Given the dialog's space, long words wrap if all then still fit. */
export function itemsOf(
  rows: { name: string; words: string }[],
  space?: { columns: number; listRows: number },
): string[] {
  const indent = Math.max(...rows.map(({ name }) => widthOf(name))) + 2;
  const linesIn = (count: number, columns = Number.POSITIVE_INFINITY): string[] =>
    rows.flatMap(({ name, words }) =>
      wrapped(words, count, columns - indent).map((part, index) => padded(index === 0 ? name : '', indent) + part),
    );
  const whole = space && linesIn(MAX_ITEM_LINES, space.columns);
  return whole && whole.length <= space.listRows ? whole : linesIn(1);
}

/** For a question that has no state. It is withdrawn if `session` goes. */
export function confirm(ui: Ui, question: ConfirmProps, session?: string): void {
  ui.open('confirm', <Confirm {...question} />, { session });
}

/** A question. Open it as a `confirm`, so that stray typing cannot answer it. */
export function Confirm({
  title,
  work,
  items,
  pointer,
  text,
  warning,
  verb,
  onYes,
  ...props
}: ConfirmProps): ReactElement {
  const { close, ...space } = useDialog();
  const options = compact(props.options ?? []);
  const optionLines = options.flatMap((option) => linesOf(option, space.columns));
  const listRows = space.listRows - (options.length > 0 ? optionLines.length + 1 : 0);
  const sayYes = (): Promise<unknown> => {
    close();
    return onYes();
  };
  const keys = [
    ...options.map(({ key, label, onKey }) => on({ keys: [key], description: label }, onKey)),
    on(CONFIRM_KEYS.yes, sayYes, verb),
    on(CONFIRM_KEYS.no, close),
    pointer && on(CONFIRM_KEYS.point, (step) => pointer.moveTo(clamp(pointer.at + step, 0, (items?.length ?? 1) - 1))),
  ];
  // Any other letter is a no, so that a word with a y in it is not a yes. A paste is neither.
  const onOther = (input: Input): void => {
    if ('key' in input && isText(input.key)) close();
  };
  const isCramped = listRows < 2;
  return (
    <DialogFrame title={title} keys={keys} onOther={onOther}>
      {work &&
        (isCramped ? <Text>{printable(summariseWork(work))}</Text> : <CutLines lines={listWork(work, listRows)} />)}
      {items && (
        <CutLines
          lines={
            isCramped ? [items.map((item) => item.split('  ')[0]).join(', ')] : listed(items, listRows, pointer?.at)
          }
        />
      )}
      <Box flexDirection="column">
        {warning && <Text color="yellow">{printable(warning)}</Text>}
        <Text>{printable(text)}</Text>
      </Box>
      {options.length > 0 && <Lines lines={optionLines} />}
    </DialogFrame>
  );
}

/** With a pointer, the list scrolls to keep it in view. */
function listed(items: string[], rows: number, at?: number): string[] {
  if (at === undefined) return abridged(items, rows);
  const lines = items.map((item, index) => `${index === at ? '›' : ' '} ${item}`);
  return abridged(lines.slice(clamp(at - rows + 2, 0, Math.max(0, items.length - rows))), rows);
}

function linesOf({ key, label, value, maxLines }: Option, columns: number): Run[][] {
  const shown = typeof value === 'string' ? value : value ? 'yes' : 'no';
  const room = columns - LABEL_COLUMNS - key.length - 1;
  const [first = '', ...more] = maxLines ? wrapped(shown, maxLines, room) : [fit(shown, room)];
  return [
    glyphsOf([[key, ACCENTED], [` ${label.padEnd(LABEL_COLUMNS)}`], [first, BOLD]]),
    ...more.map((line) => glyphsOf([[' '.repeat(columns - room)], [line, BOLD]])),
  ];
}
