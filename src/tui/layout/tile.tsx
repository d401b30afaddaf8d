import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { plural } from '../../base/text.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import type { ActionWords } from '../input/keymap.ts';
import { type Hint, KeyHints } from '../widgets/keys.tsx';
import { ACCENT, lookOf, type StateLook } from '../widgets/state-look.ts';

interface Title extends Pick<SessionInfo, 'name' | 'agent'> {
  /** What follows the agent's name, or with `beatsAgent` takes its place where both do not fit. */
  note?: { text: string; colour?: string; beatsAgent?: boolean };
  /** At the right. It stands out if the session calls for the user. */
  badge?: StateLook & { calls: boolean };
}

type TileTitleProps = Title & { number: number; marked?: boolean; focused: boolean; columns: number };

/** A preview may be no more than its title, so that always gives the state. */
export function titleOf(session: SessionInfo, isPreview: boolean): Title {
  const { agent, isolated, guarded, unguarded, unseen, state, pid, offline, task } = session;
  const calls = offline || state === 'needs-input' || (unseen && state === 'idle' && !isPreview);
  const title = {
    name: fullName(session),
    agent,
    badge: calls || isPreview ? { ...lookOf(session), calls } : undefined,
  };
  if (isPreview) return { ...title, note: task ? { text: task, beatsAgent: true } : undefined };
  if (!isolated) return { ...title, note: { text: session.host ? session.path : 'main checkout' } };
  // A program that Spinney has no hooks for is called neither.
  const note = { text: guarded ? 'guarded' : 'unguarded', colour: unguarded ? 'yellow' : undefined };
  return { ...title, note: pid !== null && (guarded || unguarded) ? note : undefined };
}

/** The focused tile's lines are heavy as well as coloured. */
export function TileTitle(props: TileTitleProps): ReactElement {
  const { number, name, agent, note, badge, marked, focused, columns } = props;
  const end = badge ? ` ${badge.glyph} ${badge.word} ` : '';
  const room = columns - 3 - widthOf(end);
  const title = fit(` ${number} ${marked ? '* ' : ''}${name}`, room);
  const named = ` · ${agent}${note ? ' · ' : ''}`;
  const isCrowded = note?.beatsAgent && widthOf(title + named + note.text) > room;
  const detail = fit(isCrowded ? ' · ' : named, room - widthOf(title));
  const noted = fit(note?.text ?? '', room - widthOf(title + detail));
  const rule = (focused ? '━' : '─').repeat(Math.max(0, room + 1 - widthOf(title + detail + noted)));
  return (
    <Text color={focused ? ACCENT : undefined}>
      <Text dimColor={!focused}>{focused ? '┏' : '┌'}</Text>
      <Text bold={focused}>{title}</Text>
      <Text dimColor={!focused}>{detail}</Text>
      <Text dimColor={!focused && !note?.colour} color={note?.colour}>
        {noted}
      </Text>
      <Text dimColor={!focused}>{` ${rule}`}</Text>
      <Text bold={badge?.calls} inverse={badge?.calls} color={badge?.colour}>
        {end}
      </Text>
    </Text>
  );
}

export function TileEdge({ rows, focused }: { rows: number; focused: boolean }): ReactElement {
  return (
    <Text color={focused ? ACCENT : undefined} dimColor={!focused}>
      {Array.from({ length: rows }, () => (focused ? '┃' : '│')).join('\n')}
    </Text>
  );
}

export const ENDED_BANNER_ROWS = 3;

function describeKept({ isolated, ahead, dirty, problem }: SessionInfo): string {
  if (problem) return `${problem}.`;
  if (!isolated) return '';
  const kept = [ahead > 0 && plural(ahead, 'commit'), dirty && 'uncommitted changes'].filter(Boolean).join(', ');
  return kept ? `Work kept: ${kept}.` : 'Worktree kept.';
}

/** These need no prefix on the pane of a session that has ended. */
export function actionsWhenEnded(session: SessionInfo): ActionWords {
  const { isolated, state, interrupted } = session;
  if (interrupted) return { resumeInterrupted: 'resume all', ...actionsWhenEnded({ ...session, interrupted: null }) };
  if (state === 'broken') return { resume: 'restore', timeline: 'timeline', discard: 'discard' };
  if (!isolated) return { discard: 'close', resume: 'restart' };
  return { review: 'review', merge: 'merge', discard: 'discard', resume: 'restart', shellHere: 'shell' };
}

interface EndedBannerProps {
  session: SessionInfo;
  hints: Hint[];
  pending: boolean;
  columns: number;
}

/** Under the last output of a session that has ended: what is left of it, and what can be done. */
export function EndedBanner({ session, hints, pending, columns }: EndedBannerProps): ReactElement {
  const { glyph, word, colour } = lookOf(session);
  const status = fit(` ${glyph} ${session.interrupted ? 'interrupted: it ' : ''}${word} `, columns);
  const kept = pending ? '' : describeKept(session);
  const goesOn = session.interrupted === 'working' ? 'Resuming all tells agents to go on. ' : '';
  return (
    <Box flexDirection="column">
      <Text>
        <Text bold color={colour}>
          {status}
        </Text>
        <Text dimColor>{'╌'.repeat(columns - widthOf(status))}</Text>
      </Text>
      <Text> {fit(goesOn + kept, columns - 1)}</Text>
      <Box paddingLeft={1}>
        <KeyHints hints={hints} />
      </Box>
    </Box>
  );
}
