import { clamp } from 'es-toolkit';
import fuzzysort from 'fuzzysort';
import { Box, Text } from 'ink';
import { type ReactElement, useMemo, useState } from 'react';
import type { ErrorReport } from '../../base/errors.ts';
import type { Run } from '../../protocol/screen.ts';
import { DIM, glyphsOf, styled } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { List, Rule } from '../widgets/cells.tsx';
import { EMPTY_FIELD, type Field, textIn } from '../widgets/editor/field.ts';
import { DialogFrame, useDialog } from '../widgets/frames.tsx';
import { bind, CANCEL, type KeyTable, type Step } from '../widgets/keys.tsx';
import { TextField } from '../widgets/text-field.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { ErrorText } from './error.tsx';

const MAX_ROWS = 16;
const MIN_ROWS = 3;
const PAGE_ROWS = 10;
const MAX_ERROR_DETAILS = 3;
/** One long label must not push every detail out. */
const LABEL_SHARE = 0.6;

export const PICKER_KEYS = {
  choose: { keys: ['Enter'], description: 'choose', hint: 'choose' },
  move: {
    keys: ['Down', 'Tab', 'Ctrl+n'],
    back: ['Up', 'Shift+Tab', 'Ctrl+p'],
    description: 'down, up',
    label: '↑ ↓',
    hint: 'move',
  },
  page: { keys: ['PageDown'], back: ['PageUp'], description: 'ten down, up' },
  cancel: CANCEL,
} satisfies KeyTable;

export interface Choice {
  label: string;
  detail: string;
  /** What else finds it. */
  words?: string;
  value: string;
}

interface PickerProps {
  title: string;
  choices: Choice[];
  /** The index of the choice that it opens on. */
  start?: number;
  /** What was typed can be chosen too, as for a commit's id. */
  takesAnyText?: boolean;
  /** What the typed text names exactly, such as a number. That comes first, listed or not. */
  exact?(typed: string): Choice | undefined;
  placeholder?: string;
  /** What it says while it has no choices at all. */
  ifEmpty?: string;
  /** Why it has none. */
  error?: ErrorReport;
  /** The dialog has closed by then. */
  onPick(value: string, choice: Choice): unknown;
  /** In place of closing. */
  onCancel?(): void;
}

/** The choices that fit what has been typed, best first. */
function matchesIn(choices: Choice[], typed: string, takesAnyText: boolean, exact?: PickerProps['exact']): Choice[] {
  if (!typed) return choices;
  const results = fuzzysort.go(typed, choices, { keys: ['label', 'words'], limit: 200, threshold: 0 });
  const found = results.map(({ obj }) => obj);
  const named = exact?.(typed);
  const isNamed = ({ value }: Choice): boolean => value === named?.value;
  if (named) return [choices.find(isNamed) ?? named, ...found.filter((each) => !isNamed(each))];
  const isListed = found.some(({ value }) => value === typed);
  return takesAnyText && !isListed ? [...found, { label: typed, detail: 'as typed', value: typed }] : found;
}

/** A list that typing narrows. Open it as a `list`. */
export function Picker(props: PickerProps): ReactElement {
  const { title, choices, start = 0, takesAnyText = false, exact, placeholder, ifEmpty, error, onPick } = props;
  const { close, columns, listRows, gap } = useDialog();
  const [query, setQuery] = useState(EMPTY_FIELD);
  const [index, setIndex] = useState(start);
  const typed = textIn(query).trim();
  const matches = useMemo(() => matchesIn(choices, typed, takesAnyText, exact), [choices, typed, takesAnyText, exact]);

  const moveBy = (places: number): void => setIndex(clamp(index + places, 0, Math.max(0, matches.length - 1)));
  const choose = (): unknown => {
    const chosen = matches[index];
    if (chosen) close();
    return chosen && onPick(chosen.value, chosen);
  };
  const page = (step: Step): void => moveBy(step * PAGE_ROWS);
  const keys = bind(PICKER_KEYS, { choose, move: moveBy, page, cancel: props.onCancel ?? close });
  const type = (next: Field): void => {
    setQuery(next);
    setIndex(0);
  };

  // By all the choices, so that the dialog keeps its size as they narrow.
  const rows = clamp(Math.min(takesAnyText || exact ? MAX_ROWS : choices.length, listRows), MIN_ROWS, MAX_ROWS);
  // Of the longest label, in view or not, so that the details stand in one column and keep still.
  const longest = useMemo(() => matches.reduce((most, { label }) => Math.max(most, widthOf(label)), 0), [matches]);
  const place = matches.length > 0 ? ` ${index + 1} of ${matches.length}` : '';
  const nothing = (choices.length === 0 && ifEmpty) || 'Nothing matches.';
  return (
    <DialogFrame title={title} gap={0} keys={keys}>
      <TextField field={query} columns={columns} lead={['Find: ', DIM]} placeholder={placeholder} onChange={type} />
      <Rule left={[]} right={[[place, DIM]]} />
      <Box flexDirection="column" height={rows} marginBottom={gap}>
        {matches.length === 0 &&
          (error ? <ErrorText error={error} detailRows={MAX_ERROR_DETAILS} /> : <Text dimColor>{`  ${nothing}`}</Text>)}
        <List items={matches} current={index} row={(choice, isChosen) => rowOf(choice, isChosen, columns, longest)} />
      </Box>
    </DialogFrame>
  );
}

/** It takes what is typed at once, and shows its choices when the server has answered. */
export function LoadingPicker({
  load,
  ...props
}: Omit<PickerProps, 'choices'> & { load(): Promise<Choice[]> }): ReactElement {
  const { value, error } = useLoad(load);
  return <Picker {...props} choices={value ?? []} error={error} ifEmpty={value ? props.ifEmpty : 'Looking…'} />;
}

function rowOf({ label, detail }: Choice, isChosen: boolean, columns: number, longest: number): Run[] {
  const start = `${isChosen ? '›' : ' '} ${fit(label, columns - 2)}`;
  const gap = 2 + Math.max(0, Math.min(longest, Math.floor(columns * LABEL_SHARE)) - widthOf(label));
  const end = detail ? fit(' '.repeat(gap) + detail, columns - widthOf(start)) : '';
  const [strong, weak] = isChosen ? [styled('cyan', 'inverse', 'bold'), styled('cyan', 'inverse')] : [undefined, DIM];
  const rest = ' '.repeat(Math.max(0, columns - widthOf(start + end)));
  return [...glyphsOf([[start, strong]]), ...glyphsOf([[end + rest, weak]])];
}
