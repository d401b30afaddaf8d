import { Box, Text } from 'ink';
import type { ComponentType, ReactElement, ReactNode } from 'react';
import type { HostStatus } from '../../protocol/methods/hosts.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Drawing, Layer } from '../../terminal/cells/compositor.ts';
import type { Rect } from '../../terminal/cells/geometry.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import type { UiState } from '../app/state.ts';
import type { ViewCache } from '../ink/view-cache.ts';
import { textIn } from '../widgets/editor/field.ts';
import { viewField } from '../widgets/editor/view.ts';
import { ACCENT, OFFLINE } from '../widgets/state-look.ts';
import { layOutSidebar } from './list.ts';
import { type Line, linesOf, type Word } from './session-row.ts';

const FILTER_Y = 1;
/** The columns before the filter's text. */
const FILTER_INSET = 3;
/** Kept for the count of matches. */
const COUNT_COLUMNS = 9;

function depthOf({ parent, host }: SessionInfo, all: SessionInfo[]): number {
  const above = all.find((other) => other.name === parent && other.host === host);
  return above ? 1 + depthOf(above, all) : 0;
}

/** Each line is a region of its own, so that a change costs one line's drawing. */
export function drawSidebar(state: UiState, rect: Rect, views: ViewCache): Drawing {
  const { project, sessions, focus, inSidebar, filter, isFiltering } = state;
  const { columns } = rect;
  const { form, rows, above, below, hosts } = layOutSidebar(state, rect.rows);
  const layers: Layer[] = [];
  const add = <Props extends object>(y: number, view: ComponentType<Props>, props: Props): void => {
    layers.push({ rect: { ...rect, y, rows: 1 }, grid: views.draw(view, props, columns) });
  };

  add(0, SidebarHeader, { ...project, columns });
  for (const { session, y } of rows) {
    const focused = session.id === focus;
    const lines = linesOf({
      ...form,
      session,
      number: sessions.indexOf(session) + 1,
      focused,
      selected: inSidebar,
      columns,
      depth: depthOf(session, sessions),
      pending: state.pending.includes(session.id),
      marked: state.marked.includes(session.id),
      hidden: state.hidden.includes(session.id),
    });
    for (const [index, line] of lines.entries()) add(y + index, SidebarLine, { ...line, focused, columns });
  }
  const foot = rect.rows - hosts.length;
  if (above + below > 0) add(foot - 1, SidebarOverflow, { above, below });
  for (const [index, host] of hosts.entries()) add(foot + index, HostLine, { ...host, columns });

  if (!isFiltering && textIn(filter) === '') return { layers, cursor: null };
  const { lines, cursor } = viewField(filter, columns - FILTER_INSET - COUNT_COLUMNS, 1);
  const count = `${above + rows.length + below}/${sessions.length}`;
  if (rows.length === 0) add(FILTER_Y + 1, NoMatch, {});
  add(FILTER_Y, FilterLine, { text: lines.join(''), count, columns });
  return { layers, cursor: isFiltering ? [FILTER_INSET + cursor.x, FILTER_Y, 0] : null };
}

function SidebarHeader({ name, branch, columns }: UiState['project'] & { columns: number }): ReactElement {
  const project = fit(name, columns - 2);
  return (
    <Text>
      {' '}
      <Text bold>{project}</Text>
      {branch && <Text dimColor>{fit(` · ${branch}`, columns - 2 - widthOf(project))}</Text>}
    </Text>
  );
}

function SidebarOverflow({ above, below }: { above: number; below: number }): ReactElement {
  const counts = [above > 0 && `▲ ${above} more`, below > 0 && `▼ ${below} more`];
  return <Text dimColor>{`    ${counts.filter(Boolean).join('  ')}`}</Text>;
}

function FilterLine({ text, count, columns }: { text: string; count: string; columns: number }): ReactElement {
  return (
    <Box justifyContent="space-between" width={columns - 1}>
      <Text color={ACCENT}>{` / ${text}`}</Text>
      <Text dimColor>{count}</Text>
    </Box>
  );
}

function NoMatch(): ReactElement {
  return <Text dimColor>{'   Nothing matches.'}</Text>;
}

function HostLine({ name, state, detail, columns }: HostStatus & { columns: number }): ReactElement {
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

export function SidebarLine(props: Line & { focused: boolean; columns: number }): ReactElement {
  const { left, right, focused, columns } = props;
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
