import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { fit, widthOf } from '../text.ts';
import { type Hint, hintsWithin, KeyHints } from './key-hints.tsx';
import { ACCENT } from './state-look.ts';

export interface TitleProps {
  label: string;
  title: string;
  /** Something that the user should notice. */
  alert: string;
  columns: number;
}

export function PageTitle({ label, title, alert, columns }: TitleProps): ReactElement {
  const shownAlert = fit(alert, Math.floor(columns / 2));
  return (
    <Box width={columns} justifyContent="space-between" paddingRight={1}>
      <Text>
        <Text inverse bold color={ACCENT}>{` ${label} `}</Text>{' '}
        <Text bold>{fit(title, columns - label.length - widthOf(shownAlert) - 5)}</Text>
      </Text>
      <Text bold color="yellow">
        {shownAlert}
      </Text>
    </Box>
  );
}

export function PageHints({ hints, kept, columns }: { hints: Hint[]; kept: number; columns: number }): ReactElement {
  return (
    <Box paddingLeft={1}>
      <KeyHints hints={hintsWithin(hints, columns - 1, kept)} />
    </Box>
  );
}
