import { type ReactElement, useMemo, useState } from 'react';
import { reportOf } from '../../base/errors.ts';
import { type ActivityLine, describeActivity } from '../../protocol/activity.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Run } from '../../protocol/screen.ts';
import { hasEnded, type SessionInfo } from '../../protocol/sessions.ts';
import { PLAIN, type Style } from '../../terminal/cells/sgr.ts';
import { BOLD, DIM, glyphsOf, styled } from '../../terminal/cells/spans.ts';
import { fit } from '../../terminal/cells/text.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { Lines, useScroll } from '../widgets/cells.tsx';
import { PageFrame, usePage } from '../widgets/frames.tsx';
import { useLoad, useTicks } from '../widgets/use-load.ts';

/** The guard writes its log without the server, so no event says that it has grown. */
const REFRESH_MS = 1000;
/** The guard's line and the gap under it, which do not scroll. */
const GUARD_ROWS = 2;

const TONES: Record<ActivityLine['tone'], Style> = {
  heading: BOLD,
  plain: PLAIN,
  quiet: DIM,
  flagged: styled('yellow'),
  denied: styled('red'),
};

export function openActivity(ui: Ui, session: SessionInfo): void {
  ui.open('page', <ActivityPage ui={ui} opened={session} />);
}

/** What a session wrote, and what the guard denied. */
function ActivityPage({ ui, opened }: { ui: Ui; opened: SessionInfo }): ReactElement {
  const { close, closeKey, columns, rows } = usePage();
  const session = sessionWith(ui.state, opened.id) ?? opened;
  const [hasFailed, setFailed] = useState(false);
  // What has been read stays while its host is offline.
  const refreshes = useTicks(REFRESH_MS, hasFailed || session.offline);
  const load = async (): Promise<ActivityLine[]> => {
    try {
      const activity = await ui.client.call('activity', { session: session.id });
      return describeActivity(activity, activity.path);
    } catch (error) {
      setFailed(true);
      if (!log) close();
      ui.showError(reportOf(error));
      throw error;
    }
  };
  const { value: log } = useLoad<ActivityLine[]>(load, { basis: refreshes });

  const lines = useMemo((): ActivityLine[] => {
    if (log?.length) return log.flatMap((line) => wrapped(line, columns - 2));
    return [{ text: log ? 'The guard has seen nothing yet.' : 'Looking…', tone: 'plain' }];
  }, [log, columns]);
  const { shown, keys } = useScroll(lines, rows - GUARD_ROWS);
  const lineOf = ({ text, tone }: ActivityLine): Run[] => glyphsOf([[fit(text, columns - 2), TONES[tone]]]);
  return (
    <PageFrame label="Activity" title={fullName(session)} keys={[...keys, closeKey]}>
      <Lines marginX={1} lines={[lineOf(describeGuard(session)), [], ...shown.map(lineOf)]} />
    </PageFrame>
  );
}

/** An indented line, which gives a reason, is wrapped to be read in full. The others are cut when they are drawn. */
function wrapped(line: ActivityLine, columns: number): ActivityLine[] {
  const indent = /^ {4,}/.exec(line.text)?.[0];
  if (!indent) return [line];
  const room = columns - indent.length;
  const parts = line.text.match(new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S{${room}}`, 'gs')) ?? [];
  return parts.map((part) => ({ ...line, text: indent + part }));
}

function describeGuard({ agent, isolated, guarded, unguarded, state }: SessionInfo): ActivityLine {
  if (hasEnded(state) || state === 'setup') return { text: 'It is not running.', tone: 'quiet' };
  if (guarded) return { text: 'Guarded: its tools may not write elsewhere in the repository.', tone: 'quiet' };
  const why = isolated ? `Spinney has no hooks for ${agent}` : 'it runs in the main checkout';
  return { text: `Unguarded: ${unguarded ?? why}.`, tone: unguarded ? 'flagged' : 'quiet' };
}
