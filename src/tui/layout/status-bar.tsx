import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { type Hint, hintsWithin, KeyHints } from '../widgets/key-hints.tsx';
import { ACCENT } from '../widgets/state-look.ts';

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

export function StatusBar({ lead, armed, hints, message, columns, ...props }: StatusBarProps): ReactElement {
  const shown = armed ? null : message;
  const spare = columns - 3 - widthOf(shown ? ` ${shown}` : ` ${lead}  ${hints.at(-1)?.join(' ') ?? ''}`);
  // A message takes the place's room before it takes a pane's.
  const place = shown && props.place.length > spare ? '' : fit(props.place, spare);
  const room = columns - (place ? place.length + 3 : 1);
  return (
    <Box justifyContent="space-between" width={columns} paddingRight={1}>
      {shown ? (
        <Box width={room} paddingLeft={1}>
          <Text bold>{fit(shown, (room - 1) * MAX_MESSAGE_ROWS)}</Text>
        </Box>
      ) : (
        <Text>
          <Text inverse={armed} bold={armed} dimColor={!armed} color={armed ? ACCENT : undefined}>{` ${lead} `}</Text>{' '}
          <KeyHints hints={hintsWithin(hints, room - lead.length - 3)} />
        </Text>
      )}
      <Text bold>{place}</Text>
    </Box>
  );
}
