import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { fit } from '../text.ts';
import { type Hint, KeyHints } from './key-hints.tsx';
import { ACCENT } from './state-look.ts';

export interface StatusBarProps {
  /** What comes before the hints, as in "Ctrl+b then". */
  lead: string;
  /** The next key is an action. */
  armed: boolean;
  hints: Hint[];
  /** Shown in place of the hints. */
  message: string | null;
  /** As in "page 1/2". */
  place: string;
  columns: number;
}

/** About how far a long message may grow upwards. */
const MAX_MESSAGE_ROWS = 3;

/** Drops hints from the end until they fit, but never the last, which leads to all the others. */
function fitting(hints: Hint[], columns: number): Hint[] {
  const kept = [...hints];
  while (kept.length > 1 && kept.map((hint) => hint.join(' ')).join('  ').length > columns) kept.splice(-2, 1);
  return kept;
}

export function StatusBar({ lead, armed, hints, message, place, columns }: StatusBarProps): ReactElement {
  const room = columns - (place ? place.length + 3 : 1);
  return (
    <Box justifyContent="space-between" width={columns} paddingRight={1}>
      {message && !armed ? (
        <Box width={room} paddingLeft={1}>
          <Text bold>{fit(message, (room - 1) * MAX_MESSAGE_ROWS)}</Text>
        </Box>
      ) : (
        <Text>
          <Text inverse={armed} bold={armed} dimColor={!armed} color={armed ? ACCENT : undefined}>{` ${lead} `}</Text>{' '}
          <KeyHints hints={fitting(hints, room - lead.length - 3)} />
        </Text>
      )}
      <Text bold>{place}</Text>
    </Box>
  );
}
