import { type ReactElement, useMemo } from 'react';
import { revealed } from '../../base/text.ts';
import { promptForFeedback } from '../../protocol/describe/feedback.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { prose, type Span } from '../../terminal/cells/spans.ts';
import type { Ui } from '../app/ui.ts';
import { Lines } from '../widgets/cells.tsx';
import { Notice, PageFrame, usePage } from '../widgets/frames.tsx';
import { on, SEND } from '../widgets/keys.tsx';
import { useLoad } from '../widgets/use-load.ts';
import { useReadFirst } from '../widgets/use-unread.ts';

export function openFailedChecks(ui: Ui, session: SessionInfo): void {
  ui.open('page', <FailedChecksPage ui={ui} session={session} />);
}

/** The logs of a pull request's failed checks as its agent would get them, also after they have left the inbox. */
function FailedChecksPage({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { close, closeKey, columns, rows } = usePage();
  const name = fullName(session);
  const { value: { checks } = {}, error } = useLoad(() => ui.client.call('failedChecks', { session: session.id }));
  const lines = useMemo(() => {
    const text = revealed(promptForFeedback({ checks }));
    return prose(
      text.split('\n').map((line): Span[] => [[line]]),
      columns - 2,
    );
  }, [checks, columns]);
  const tokens = checks?.map(({ token }) => token) ?? [];
  const send = async (): Promise<void> => {
    close();
    await ui.during(`Sending to ${name}…`, ui.client.call('sendFeedback', { session: session.id, tokens }));
    ui.say(`Sent to ${name}.`);
  };
  const { shown, keys } = useReadFirst(lines, rows, tokens.length > 0 ? on(SEND, send) : undefined, true);
  const notice = error ? [error.message, error.hint] : [checks ? 'No check has failed.' : 'Fetching the logs…'];
  const alert = checks?.some(({ isSent }) => isSent) ? 'sent before' : '';
  return (
    <PageFrame label="Failed checks" title={name} alert={alert} keys={[...keys, closeKey]}>
      {tokens.length > 0 ? <Lines marginX={1} lines={shown} /> : <Notice paragraphs={notice} />}
    </PageFrame>
  );
}
