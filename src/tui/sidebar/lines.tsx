import { Box, Text } from 'ink';
import type { ReactElement, ReactNode } from 'react';
import type { HostStatus } from '../../protocol/hosts/methods.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { ACCENT, OFFLINE } from '../widgets/state-look.ts';
import type { Line, Word } from './session-row.ts';

export function SidebarHeader({
  name,
  branch,
  columns,
}: {
  name: string;
  branch: string | null;
  columns: number;
}): ReactElement {
  const project = fit(name, columns - 2);
  return (
    <Text>
      {' '}
      <Text bold>{project}</Text>
      {branch && <Text dimColor>{fit(` · ${branch}`, columns - 2 - widthOf(project))}</Text>}
    </Text>
  );
}

export function SidebarOverflow({ above, below }: { above: number; below: number }): ReactElement {
  return (
    <Text
      dimColor
    >{`    ${[above > 0 && `▲ ${above} more`, below > 0 && `▼ ${below} more`].filter(Boolean).join('  ')}`}</Text>
  );
}

/** The columns before the filter's text. */
export const FILTER_INSET = 3;

export function FilterLine({ text, count, columns }: { text: string; count: string; columns: number }): ReactElement {
  return (
    <Box justifyContent="space-between" width={columns - 1}>
      <Text color={ACCENT}>{` / ${text}`}</Text>
      <Text dimColor>{count}</Text>
    </Box>
  );
}

export function NoMatch(): ReactElement {
  return <Text dimColor>{'   Nothing matches.'}</Text>;
}

export function HostLine({ name, state, detail, columns }: HostStatus & { columns: number }): ReactElement {
  const text = ` ${state === 'offline' ? OFFLINE.glyph : '◌'} ${name} ${state}${detail ? `: ${detail}` : ''}`;
  return <Text color={state === 'offline' ? 'red' : 'yellow'}>{fit(text, columns - 1)}</Text>;
}

function spaced(words: Word[]): ReactNode[] {
  return words.flatMap(({ text, ...style }, index) => [
    index > 0 ? ' ' : '',
    <Text key={index} {...style}>
      {text}
    </Text>,
  ]);
}

export function SidebarLine({
  left,
  right,
  focused,
  columns,
}: Line & { focused: boolean; columns: number }): ReactElement {
  return (
    <Box justifyContent="space-between" width={columns - 1}>
      <Text>
        <Text color={ACCENT}>{focused ? '▌' : ' '}</Text>
        {spaced(left)}
      </Text>
      {right.length > 0 && <Text>{spaced(right)}</Text>}
    </Box>
  );
}
