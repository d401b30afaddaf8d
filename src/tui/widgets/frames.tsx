import { Box, type BoxProps, Text } from 'ink';
import { createContext, type ReactElement, type ReactNode, useContext, useLayoutEffect } from 'react';
import type { Size } from '../../protocol/api.ts';
import { prose, type Span } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import type { Input } from '../../terminal/input/decoder.ts';
import { Lines } from './cells.tsx';
import { type Binding, type Bindings, type Hint, hintsOf, hintsWithin, KeyHints, on, PAGE_KEYS } from './keys.tsx';
import { ACCENT } from './state-look.ts';

/** What a page or a dialog does with the keyboard. */
export interface KeyHandlers {
  keys: Bindings;
  /** In place of the hints of `keys`. */
  hints?: Hint[];
  /** Takes pastes, and the keys that have no binding. */
  onOther?(input: Input): void;
  /** For a page whose keys ask questions: opens it again after a no. */
  onReopen?(): void;
}

export interface Typist {
  /** There is no render between the characters of a run, so it must go on from its own last result. */
  type(input: Input): void;
  text(): string;
}

/** What a page or a dialog knows of the modal that it is shown in. */
interface ModalHandle {
  /** All but the status bar. */
  screen: Size;
  /** The dialog came out too tall, and should do without its blank rows and its list. */
  isTight: boolean;
  isOpen(): boolean;
  /** Does nothing if something else has taken its place. */
  close(): void;
  listen(handlers: KeyHandlers): void;
  /** In place of `onOther`, until the function that it returns is called. */
  typeInto(field: Typist): () => void;
}

export const ModalContext = createContext<ModalHandle | undefined>(undefined);

export function useModal(): ModalHandle {
  const modal = useContext(ModalContext);
  if (!modal) throw new Error('A page or a dialog must be shown with Ui.open.');
  return modal;
}

/** A modal has one frame at a time, and so one set of keys. */
function useKeys(handlers: KeyHandlers): void {
  const { listen } = useModal();
  useLayoutEffect(() => listen(handlers));
}

/** For the text field that has the keyboard. */
export function useTyping(typist: Typist | undefined): void {
  const { typeInto } = useModal();
  useLayoutEffect(() => typist && typeInto(typist));
}

/** The title and the hints. */
export const PAGE_FRAME_ROWS = 2;

export interface PageFrameProps extends KeyHandlers {
  label: string;
  title: string;
  /** Something that the user should notice. */
  alert?: string;
  /** So many of the last hints stay on a narrow screen: usually the way out, and the way to the rest. */
  keptHints?: number;
  children: ReactNode;
}

/** The room inside a page's frame, and the key that closes it. */
export function usePage(): Size & { close(): void; closeKey: Binding } {
  const { screen, close } = useModal();
  return { columns: screen.columns, rows: screen.rows - PAGE_FRAME_ROWS, close, closeKey: on(PAGE_KEYS.close, close) };
}

/** A page takes the place of the sidebar and the tiles. */
export function PageFrame(props: PageFrameProps): ReactElement {
  const { label, title, alert = '', keys, hints = hintsOf(keys), keptHints = 2, children } = props;
  useKeys(props);
  const { columns, rows } = usePage();
  const shownAlert = fit(alert, Math.floor(columns / 2));
  return (
    <>
      <Box width={columns} height={1} justifyContent="space-between" paddingRight={1}>
        <Text>
          <Text inverse bold color={ACCENT}>{` ${label} `}</Text>{' '}
          <Text bold>{fit(title, columns - label.length - widthOf(shownAlert) - 5)}</Text>
        </Text>
        <Text bold color="yellow">
          {shownAlert}
        </Text>
      </Box>
      <Box flexDirection="column" height={rows}>
        {children}
      </Box>
      <Box width={columns} height={1} paddingLeft={1}>
        <KeyHints hints={hintsWithin(hints, columns - 1, keptHints)} />
      </Box>
    </>
  );
}

/** What a page says while it has nothing else to show. */
export function Notice({ paragraphs }: { paragraphs: (string | Span)[] }): ReactElement {
  const spans = paragraphs.map((each): Span[] => [typeof each === 'string' ? [each] : each]);
  return <Lines marginX={1} marginTop={1} lines={({ columns }) => prose(spans, columns)} />;
}

const LINE_AT_LEFT: BoxProps = { borderStyle: 'single', borderTop: false, borderRight: false, borderBottom: false };

/** Its children stand to the right of a line, unless it is the first of a row. */
export function Beside({
  children,
  width,
  isFirst,
}: {
  children: ReactNode;
  width: number;
  isFirst?: boolean;
}): ReactElement {
  const box = isFirst ? { width } : { ...LINE_AT_LEFT, width: width + 1 };
  return (
    <Box flexDirection="column" borderDimColor {...box}>
      {children}
    </Box>
  );
}

const MAX_DIALOG_COLUMNS = 72;
/** A dialog's border and padding on both sides. */
const FRAME_COLUMNS = 4;
/** Rows that a dialog usually needs for all but its list. */
const OVERHEAD_ROWS = 10;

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
  return { ...modal, ...room, columns: Math.min(MAX_DIALOG_COLUMNS, screen.columns) - FRAME_COLUMNS };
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
