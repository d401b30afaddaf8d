import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import { inInbox } from '../../protocol/describe/inbox.ts';
import { numberOf } from '../../protocol/describe/pull-requests.ts';
import { fit, widthOf } from '../../terminal/cells/text.ts';
import { focusedSession, interruptedSessions, modalOnTop, pausedTasks, type UiState } from '../app/state.ts';
import { actionsWhenQueued } from '../backlog/card.ts';
import { type ActionWords, hintsFor } from '../input/keymap.ts';
import { queueSummary } from '../pages/queue-status.ts';
import { type Hint, hintsWithin, KeyHints } from '../widgets/keys.tsx';
import { ACCENT } from '../widgets/state-look.ts';
import type { Layout } from './screen.ts';

interface StatusBarProps {
  /** What comes before the hints, as in "Ctrl+b then". */
  lead: string;
  /** The next key is an action. */
  armed: boolean;
  hints: Hint[];
  /** Shown in place of the hints. */
  message: string | null;
  /** As in "page 1/2". */
  place: string;
  /** How many sessions need the user, in all projects. */
  needs: number;
  columns: number;
}

/** About how far a long message may grow upwards. */
const MAX_MESSAGE_ROWS = 3;

export function StatusBar({ lead, armed, hints, message, needs, ...props }: StatusBarProps): ReactElement {
  const shown = armed ? null : message;
  const badge = needs > 0 && !shown ? ` ${needs} ${needs === 1 ? 'needs' : 'need'} you ` : '';
  const columns = props.columns - (badge ? badge.length + 1 : 0);
  const spare = columns - 3 - widthOf(shown ? ` ${shown}` : ` ${lead}  ${hints.at(-1)?.join(' ') ?? ''}`);
  // A message takes the place's room before it takes a pane's.
  const place = shown && props.place.length > spare ? '' : fit(props.place, spare);
  const room = columns - (place ? place.length + 3 : 1);
  return (
    <Box justifyContent="space-between" width={props.columns} paddingRight={1}>
      {shown ? (
        <Box width={room} paddingLeft={1}>
          <Text bold>{fit(shown, (room - 1) * MAX_MESSAGE_ROWS)}</Text>
        </Box>
      ) : (
        <Text>
          <Text inverse={armed} bold={armed} dimColor={!armed} color={armed ? ACCENT : undefined}>{` ${lead} `}</Text>{' '}
          <KeyHints hints={hintsWithin(hints, room - lead.length - 3)} />
        </Text>
      )}
      <Text bold>
        {place}
        {place && badge && ' '}
        <Text inverse color="yellow">
          {badge}
        </Text>
      </Text>
    </Box>
  );
}

/** A narrow status bar shows the earlier ones, and the last. */
const HINTED: ActionWords = {
  new: 'new',
  inbox: 'inbox',
  review: 'review',
  merge: 'merge',
  discard: 'discard',
  zoom: 'zoom',
  detach: 'detach',
  palette: 'commands',
  timeline: 'timeline',
  fork: 'fork',
  stop: 'stop',
  send: 'send',
  layout: 'layout',
  copyMode: 'copy',
  help: 'help',
};

const FILTER_HINTS: Hint[] = Object.entries({ '↑ ↓': 'move', Enter: 'keep', Esc: 'clear' });

/** Who has the keyboard, and what its keys do. */
function modeOf(state: UiState): Pick<StatusBarProps, 'lead' | 'armed' | 'hints'> {
  const { prefixKeys, afterPrefix, inSidebar, isFiltering, message, dialog } = state;
  const { length } = interruptedSessions(state);
  const focused = focusedSession(state);
  const words = {
    ...(pausedTasks(state).length > 0 && { resumeInterrupted: 'resume the backlog' }),
    ...(length > 0 && { resumeInterrupted: `resume ${length} interrupted` }),
    ...(focused?.pullRequest?.state === 'merged' && { cleanUp: 'clean up' }),
    ...(state.sessions.some(({ need }) => need) && { inbox: HINTED.inbox }),
    ...(focused?.pullRequest && { pullRequest: `open ${numberOf(focused.pullRequest)}` }),
    ...(focused?.queued ? { ...actionsWhenQueued(focused), help: HINTED.help } : HINTED),
  };
  const usual = { lead: `${prefixKeys[0]} then`, armed: afterPrefix, hints: hintsFor(state, words) };
  const overlay = state.overlays[state.focus ?? ''];
  if (state.passphrase) return { lead: 'Keys go only to this prompt', armed: false, hints: [] };
  if (afterPrefix || dialog) return usual;
  if (isFiltering) return { lead: 'Filter', armed: !message, hints: FILTER_HINTS };
  if (inSidebar) return { ...usual, lead: 'Esc leaves', armed: !message };
  return overlay ? { lead: overlay.title, armed: !message, hints: overlay.hints } : usual;
}

const counted = ({ length }: unknown[], word: string): string => (length > 0 ? `${length} ${word}` : '');

function placeOf(state: UiState, { page, pages }: Layout): string[] {
  const { sessions, hidden, focus, zoomed } = state;
  if (modalOnTop(state)?.kind === 'page') return [];
  if (hidden.includes(focus ?? '')) return ['hidden'];
  const hiddenSessions = sessions.filter(({ id }) => hidden.includes(id));
  return [counted(hiddenSessions, 'hidden'), zoomed ? 'zoomed' : '', pages > 1 ? `page ${page + 1}/${pages}` : ''];
}

export function statusOf(state: UiState, layout: Layout): StatusBarProps {
  // The sidebar says it otherwise.
  const tasks = layout.sidebar ? [] : state.sessions.filter(({ queued }) => queued);
  const place = [
    counted(state.marked, 'marked'),
    counted(tasks, 'in backlog'),
    queueSummary(state),
    ...placeOf(state, layout),
  ]
    .filter(Boolean)
    .join(' · ');
  return {
    ...modeOf(state),
    message: state.message,
    place,
    needs: inInbox(state.sessions).length,
    columns: layout.statusBar.columns,
  };
}
