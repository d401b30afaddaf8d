import { clamp } from 'es-toolkit';
import { Box, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { hintsOf, hintsWithin, KeyHints } from './keys.tsx';
import { type KeyHandlers, type ModalHandle, useKeys, useModal } from './modal-context.ts';
import { ACCENT } from './state-look.ts';
import { FAIR_FIELD_ROWS } from './text-field.tsx';

const MAX_COLUMNS = 72;
/** The border and padding on both sides. */
const FRAME_COLUMNS = 4;
/** The borders and the key hints. */
const FRAME_ROWS = 3;
/** Rows that a dialog usually needs for all but its list. */
const OVERHEAD_ROWS = 10;
const MAX_FIELD_ROWS = 12;

/** With the room inside its frame. */
interface DialogHandle extends ModalHandle {
  columns: number;
  /** For a list of files or commits. */
  listRows: number;
  /** The blank rows between its parts. */
  gap: number;
}

export function useDialog(): DialogHandle {
  const modal = useModal();
  const { screen, isTight } = modal;
  const room = isTight ? { listRows: 0, gap: 0 } : { listRows: screen.rows - OVERHEAD_ROWS, gap: 1 };
  return { ...modal, ...room, columns: Math.min(MAX_COLUMNS, screen.columns) - FRAME_COLUMNS };
}

/** The rows that a field may grow to beside `otherRows`, and the blank rows above and below them all. */
export function useFieldSpace(otherRows: number, hasError: boolean): { rows: number; gap: number } {
  const { screen, isTight } = useModal();
  if (isTight) return { rows: 1, gap: 0 };
  const free = screen.rows - FRAME_ROWS - otherRows;
  const gap = free - 2 >= FAIR_FIELD_ROWS ? 1 : 0;
  return { rows: clamp(free - 2 * gap, 1, hasError ? FAIR_FIELD_ROWS : MAX_FIELD_ROWS), gap };
}

interface DialogFrameProps extends KeyHandlers {
  title: string;
  colour?: string;
  /** A dim line under the title, if there is room. */
  note?: string;
  /** The blank rows around and between its children. */
  gap?: number;
  children: ReactNode;
}

/** A dialog lies in the middle of the screen, over the tiles. */
export function DialogFrame(props: DialogFrameProps): ReactElement {
  const dialog = useDialog();
  const { columns, isTight } = dialog;
  const { title, colour = ACCENT, note, gap = dialog.gap, keys, hints = hintsOf(keys), children } = props;
  useKeys(props);
  const shown = ` ${fit(title, columns - 2)} `;
  return (
    <Box flexDirection="column" width={columns + FRAME_COLUMNS}>
      <Text>
        <Text color={colour}>╭─</Text>
        <Text bold>{shown}</Text>
        <Text color={colour}>{`${'─'.repeat(columns + 1 - widthOf(shown))}╮`}</Text>
      </Text>
      <Box flexDirection="column" borderStyle="round" borderTop={false} borderColor={colour} paddingX={1}>
        {note && !isTight && <Text dimColor>{fit(note, columns)}</Text>}
        <Box flexDirection="column" marginY={gap} gap={gap}>
          {children}
        </Box>
        <KeyHints hints={hintsWithin(hints, columns)} />
      </Box>
    </Box>
  );
}

/** Each line is cut to the width, where a sentence would wrap. */
export function CutLines({ lines }: { lines: string[] }): ReactElement {
  const { columns } = useDialog();
  return <Text>{lines.map((line) => fit(line, columns)).join('\n')}</Text>;
}
