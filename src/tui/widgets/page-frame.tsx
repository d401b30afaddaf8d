import { Box, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import type { Size } from '../../protocol/api.ts';
import { prose, type Span } from '../../terminal/cells/spans.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { Lines } from './cells.tsx';
import { type Hint, hintsWithin, KeyHints } from './key-hints.tsx';
import { hintsOf } from './keys.ts';
import { type KeyHandlers, useKeys, useModal } from './modal-context.ts';
import { ACCENT } from './state-look.ts';

/** The title and the hints. */
export const PAGE_FRAME_ROWS = 2;

export interface PageFrameProps extends KeyHandlers {
  label: string;
  title: string;
  /** Something that the user should notice. */
  alert?: string;
  /** In place of the hints of `keys`. */
  hints?: Hint[];
  /** So many of the last hints stay on a narrow screen: usually the way out, and the way to the rest. */
  keptHints?: number;
  children: ReactNode;
}

/** The room inside a page's frame. */
export function usePageSize(): Size {
  const { columns, rows } = useModal().screen;
  return { columns, rows: rows - PAGE_FRAME_ROWS };
}

/** A page takes the place of the sidebar and the tiles. */
export function PageFrame(props: PageFrameProps): ReactElement {
  const { label, title, alert = '', keys, hints = hintsOf(keys), keptHints = 2, children } = props;
  useKeys(props);
  const { columns, rows } = usePageSize();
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

/** Its children stand to the right of a line. */
export function Beside({ children, width }: { children: ReactNode; width: number }): ReactElement {
  const sides = { borderTop: false, borderRight: false, borderBottom: false };
  return (
    <Box flexDirection="column" width={width + 1} borderStyle="single" borderDimColor {...sides}>
      {children}
    </Box>
  );
}
