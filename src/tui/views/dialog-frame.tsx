import { Box, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import { fit } from '../text.ts';
import { type Hint, KeyHints } from './key-hints.tsx';
import { ACCENT } from './state-look.ts';

/** The border and padding on each side, and the rows above the content. */
export const FRAME_INSET = { x: 2, y: 2 };

/** The room that a dialog has. */
export interface Space {
  columns: number;
  /** For a list of files or commits. */
  listRows: number;
  /** There is none to spare for blank rows. */
  isTight: boolean;
}

export interface DialogFrameProps {
  title: string;
  hints: Hint[];
  columns: number;
  colour?: string;
  children: ReactNode;
}

export function innerColumns(columns: number): number {
  return columns - 2 * FRAME_INSET.x;
}

export function DialogFrame({ title, hints, columns, colour = ACCENT, children }: DialogFrameProps): ReactElement {
  return (
    <Box flexDirection="column" width={columns} borderStyle="round" borderColor={colour} paddingX={1}>
      <Text bold>{fit(title, innerColumns(columns))}</Text>
      {children}
      <KeyHints hints={hints} />
    </Box>
  );
}
