import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { printable } from '../../base/text.ts';
import type { QueueItem } from '../../protocol/landing.ts';
import { fit, widthOf } from '../text.ts';
import { ACCENT } from '../views/state-look.ts';

const WORD_COLUMNS = 14;

const LOOKS: Record<QueueItem['state'], { glyph: string; colour?: string }> = {
  waiting: { glyph: '·' },
  running: { glyph: '●', colour: 'yellow' },
  merged: { glyph: '✓', colour: 'green' },
  failed: { glyph: '✗', colour: 'red' },
  cancelled: { glyph: '■' },
};

function padded(text: string, columns: number): string {
  const fitted = fit(text, columns);
  return fitted + ' '.repeat(columns - widthOf(fitted));
}

export function QueueRule(props: { title: string; detail: string; columns: number }): ReactElement {
  const { columns } = props;
  const title = fit(` ${props.title} `, columns - 2);
  const detail = props.detail && fit(`· ${props.detail} `, columns - 2 - widthOf(title));
  return (
    <Text>
      <Text dimColor>─</Text>
      <Text bold>{title}</Text>
      <Text dimColor>{detail + '─'.repeat(columns - 1 - widthOf(title + detail))}</Text>
    </Text>
  );
}

export interface QueueRowProps extends Pick<QueueItem, 'name' | 'state'> {
  word: string;
  note: string;
  isSelected: boolean;
  nameColumns: number;
  columns: number;
}

export function QueueRow({ name, state, word, note, isSelected, nameColumns, columns }: QueueRowProps): ReactElement {
  const { glyph, colour } = LOOKS[state];
  return (
    <Text wrap="truncate">
      <Text color={ACCENT}>{isSelected ? '▌' : ' '}</Text>
      <Text color={colour}>{` ${glyph} `}</Text>
      <Text bold={isSelected}>{padded(name, nameColumns)}</Text>
      <Text color={colour} dimColor={!colour}>{`  ${padded(word, WORD_COLUMNS)}`}</Text>
      <Text dimColor>{fit(note, columns - nameColumns - WORD_COLUMNS - 7)}</Text>
    </Text>
  );
}

export function QueueVerdict({
  message,
  hint,
  isFailure,
}: {
  message: string;
  hint: string;
  isFailure: boolean;
}): ReactElement {
  return (
    <Box flexDirection="column" paddingX={1} paddingBottom={1}>
      <Text color={isFailure ? 'red' : undefined}>{printable(message)}</Text>
      {hint !== '' && <Text>{printable(hint)}</Text>}
    </Box>
  );
}
