import { Box, type BoxProps, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import type { Size } from '../../protocol/api.ts';
import { prose, type Span } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { Lines } from './cells.tsx';
import { type Binding, hintsOf, hintsWithin, KeyHints, on, PAGE_KEYS } from './keys.tsx';
import { type KeyHandlers, useKeys, useModal } from './modal-context.ts';
import { ACCENT } from './state-look.ts';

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
