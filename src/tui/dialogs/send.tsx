import { uniq } from 'es-toolkit';
import { type ErrorReport, reportOf, SpinneyError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/sessions.ts';
import { markedAndStarted } from '../app/actions/marked.ts';
import { joinPrompts } from '../app/saved-state.ts';
import type { Ui } from '../app/ui.ts';
import { ownerOf } from '../layout/screen.ts';
import { TextDialog } from './text-dialog.tsx';

function describe(sessions: SessionInfo[]): string {
  const [only, second] = sessions;
  return only && !second ? fullName(only) : plural(sessions.length, 'session');
}

/** If some refuse it, the text is kept and those alone stay marked, so that sending again reaches none twice. */
async function deliver(ui: Ui, sessions: SessionInfo[], text: string): Promise<void> {
  const errors = new Map<SessionInfo, ErrorReport>();
  const sending = sessions.map((session) =>
    ui.client
      .call('prompt', { session: session.id, text })
      .catch((error: unknown) => errors.set(session, reportOf(error))),
  );
  await ui.during(`Sending to ${describe(sessions)}…`, ui.whileSending({ text, isFirst: false }, Promise.all(sending)));
  const failed = sessions.filter((session) => errors.has(session));
  if (failed.length === 0) return ui.say(`Sent to ${describe(sessions)}.`);
  const reached = sessions.filter((session) => !errors.has(session)).map(({ id }) => id);
  ui.keepUnsent({ refused: joinPrompts(ui.state.unsent.refused, text) });
  ui.update({ marked: ui.state.marked.filter((id) => !reached.includes(id)) });
  const others = reached.length > 0 ? ` The other ${reached.length} got it, and lost the mark.` : '';
  // A host may have taken it just before its link went.
  const isUnsure = [...errors.values()].some(({ code }) => code === 'link-lost' || code === 'cut-off');
  throw new SpinneyError(
    'not-sent',
    `The prompt ${isUnsure ? 'may not have reached' : 'did not reach'} ${describe(failed)}.${others}`,
    `${isUnsure ? 'Look there before you send it again. ' : ''}${ui.keyHint('send')} brings the text back.`,
    failed.map((session) => errors.get(session)?.message ?? ''),
  );
}

export function sendPrompt(ui: Ui, focused: SessionInfo): void {
  const marked = uniq(markedAndStarted(ui.state).map((session) => ownerOf(ui.state.sessions, session)));
  const sessions = marked.length > 0 ? marked : [focused];
  const { next, refused } = ui.state.unsent;
  const before = joinPrompts(next, refused);
  ui.keepUnsent({ next: before, refused: '' });
  const send = async (text: string, close: () => void): Promise<void> => {
    if (text.trim() === '') return;
    ui.keepUnsent({ next: '' });
    close();
    await deliver(ui, sessions, text.trim());
  };
  const title = `Send a prompt to ${describe(sessions)}`;
  const note = marked.length > 1 ? marked.map(fullName).join(', ') : undefined;
  const keep = (next: string): void => ui.keepUnsent({ next });
  ui.open('form', <TextDialog title={title} note={note} text={before} verb="send" onChange={keep} onDone={send} />);
}
