import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import stringWidth from 'string-width';
import type { SessionInfo } from '../../protocol/model.ts';
import { describeCounts } from '../../protocol/outcomes.ts';
import { fit } from '../text.ts';
import { ACCENT, lookOf } from './state-look.ts';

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
      {branch && <Text dimColor>{fit(` · ${branch}`, columns - 2 - stringWidth(project))}</Text>}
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

export interface SidebarRowProps {
  session: SessionInfo;
  number: number;
  focused: boolean;
  /** The sidebar has the keyboard. */
  selected: boolean;
  /** Git has not been asked yet, so the session's status says nothing. */
  pending: boolean;
  height: 2 | 3;
  columns: number;
}

const COUNT_COLOURS: Record<string, string> = { '+': 'green', '−': 'red', '↑': ACCENT, '↓': 'magenta' };

function Words({ text }: { text: string }): ReactElement {
  return (
    <Text>
      {text.split(' ').map((word, index) => (
        <Text
          key={word}
          color={word === 'dirty' ? 'yellow' : COUNT_COLOURS[word[0] ?? '']}
          dimColor={/^(clean|locked)$/.test(word)}
        >
          {index > 0 ? ` ${word}` : word}
        </Text>
      ))}
    </Text>
  );
}

export function SidebarRow({
  session,
  number,
  focused,
  selected,
  pending,
  height,
  columns,
}: SidebarRowProps): ReactElement {
  const look = lookOf(session);
  const isKnown = !pending && session.state !== 'broken';
  const dirt = isKnown ? (session.dirty ? 'dirty' : 'clean') : pending ? '…' : 'broken';
  const lock = session.locked ? 'locked' : '';
  const counts = describeCounts(session);
  const joined = (...words: string[]): string => words.filter(Boolean).join(' ');
  const home = session.isolated ? '' : '⌂ ';

  // In two lines there is no room for the state's word, which its glyph stands for, nor for "clean".
  const [besideName, besideBranch] =
    height === 3 ? [look.word, ''] : [joined(dirt === 'clean' ? '' : dirt, lock), counts];
  const label = `${number}`.padStart(2);
  const room = columns - 5;
  const roomBeside = (text: string): number => room - (text ? text.length + 1 : 0);
  const bar = <Text color={ACCENT}>{focused ? '▌' : ' '}</Text>;
  return (
    <Box flexDirection="column" width={columns - 1}>
      <Box justifyContent="space-between">
        <Text>
          {bar}
          <Text dimColor={!focused}>{label}</Text> <Text color={look.colour}>{look.glyph}</Text>{' '}
          <Text bold inverse={focused && selected}>
            {fit(session.name, roomBeside(besideName) - label.length)}
          </Text>
        </Text>
        {height === 3 ? <Text color={look.colour}>{besideName}</Text> : <Words text={besideName} />}
      </Box>
      <Box justifyContent="space-between">
        <Text>
          {bar}
          {'   '}
          {/* Branches share their start, so that is the part to lose. */}
          <Text dimColor>
            {home + fit(session.branch ?? '(detached)', roomBeside(besideBranch) - home.length, 'start')}
          </Text>
        </Text>
        <Words text={besideBranch} />
      </Box>
      {height === 3 && (
        <Text>
          {bar}
          {'   '}
          <Words text={joined(dirt, fit(counts, roomBeside(joined(dirt, lock))), lock)} />
        </Text>
      )}
    </Box>
  );
}
