import { compact, sortBy } from 'es-toolkit';
import type { ReactElement } from 'react';
import { reportOf } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { describeDiscard } from '../../protocol/describe/results.ts';
import { fullName } from '../../protocol/host-names.ts';
import {
  describeEditors,
  hasEnded,
  hasWork,
  type Inspection,
  type SessionInfo,
  summariseWork,
  type Work,
} from '../../protocol/sessions.ts';
import { forEachOf, surprisesAmong } from '../app/actions/marked.ts';
import type { Ui } from '../app/ui.ts';
import { ownerOf } from '../layout/screen.ts';
import { useDialog } from '../widgets/frames.tsx';
import { type Loaded, useLoad, useLoads } from '../widgets/use-load.ts';
import { Confirm, itemsOf } from './confirm.tsx';

export function discard(ui: Ui, session: SessionInfo): void {
  ui.open('confirm', <DiscardDialog ui={ui} session={session} />, { session: session.id });
}

/** It is up at once, and fills in when git has said what the session holds. */
function DiscardDialog({ ui, session }: { ui: Ui; session: SessionInfo }): ReactElement {
  const { id, state } = session;
  const name = fullName(session);
  const { value: found, error } = useLoad(() => ui.client.call('inspect', { session: id }));
  const work = found?.isLast ? found.work : undefined;
  const atStake = work && hasWork(work) ? work : undefined;
  const editors = found?.editors ?? [];

  const describe = (): string => {
    if (!found) return error?.message ?? 'Looking…';
    if (work && found.keptBranch)
      return `Its branch ${found.keptBranch} stays. Its folder goes to the trash, and ${ui.keyHint('undo')} brings it back.`;
    if (atStake) return `These go to the trash, and ${ui.keyHint('undo')} brings them back.`;
    if (!work) return 'Only this pane closes. No files are touched.';
    return editors.length > 0 ? 'It has no unmerged work.' : 'Nothing would be lost: it has no unmerged work.';
  };
  const onYes = async (): Promise<void> => {
    const confirmed = !found || atStake !== undefined || editors.length > 0;
    try {
      const result = await ui.during(`Discarding ${name}…`, ui.client.call('discard', { session: id, confirmed }));
      ui.say(describeDiscard(result, ui.keyHint('undo')));
    } catch (thrown) {
      // The user was told that nothing would be lost, and that is no longer so.
      if (reportOf(thrown).code !== 'has-work' || ui.state.dialog) throw thrown;
      discard(ui, session);
    }
  };
  const warning = compact([
    !hasEnded(state) && 'It is still running, and will be stopped.',
    editors.length > 0 && describeEditors(editors),
  ]).join(' ');
  const title = `Discard ${name}?`;
  return <Confirm title={title} work={atStake} warning={warning} text={describe()} verb="discard" onYes={onYes} />;
}

export function discardMarked(ui: Ui, marked: SessionInfo[]): void {
  // A split goes with its owner.
  const sessions = marked.filter((session) => ownerOf(marked, session) === session);
  ui.open('confirm', <DiscardMarkedDialog ui={ui} sessions={sessions} />);
}

interface Stake {
  session: SessionInfo;
  /** What goes to the trash with it. */
  work?: Work;
  editors: string[];
  words: string;
}

/** `isLastToGo` says that all others in its worktree are being discarded too, which its server cannot know. */
function stakeOf(session: SessionInfo, { value, error }: Loaded<Inspection>, isLastToGo: boolean): Stake {
  if (session.queued) return { session, editors: [], words: 'leaves the backlog' };
  if (!value) return { session, editors: [], words: error?.message ?? 'looking…' };
  const { work, editors, isLast } = value;
  if (!work || !(isLast || isLastToGo)) return { session, editors, words: 'only its pane closes' };
  return hasWork(work)
    ? { session, editors, work, words: summariseWork(work) }
    : { session, editors, words: 'no unmerged work' };
}

function DiscardMarkedDialog({ ui, sessions }: { ui: Ui; sessions: SessionInfo[] }): ReactElement {
  const space = useDialog();
  const started = sessions.filter(({ queued }) => !queued);
  const found = useLoads(
    started.map(({ id }) => ({ key: id, load: () => ui.client.call('inspect', { session: id }) })),
  );
  const staying = ui.state.sessions.filter(({ id, beside }) => !beside && !sessions.some((each) => each.id === id));
  const stakes = sessions.map((session) => {
    const isShared = staying.some(({ host, path }) => host === session.host && path === session.path);
    return stakeOf(session, found.get(session.id) ?? {}, !isShared);
  });
  const editors = stakes.flatMap((stake) => stake.editors);
  const running = started.filter(({ state }) => !hasEnded(state)).length;
  const withWork = stakes.filter(({ work }) => work).length;
  const undo = `${ui.keyHint('undo')} brings each back.`;

  const onYes = async (): Promise<void> => {
    // The server refuses one that holds work of which the user was not told.
    const told = stakes.filter((stake) => stake.work || stake.editors.length > 0).map(({ session }) => session.id);
    const hint = `Those are still marked, and ${ui.keyHint('discard')} asks again. For the others, ${undo}`;
    const deed = { doing: 'Discarding', done: 'Discarded', verb: 'discard', hint };
    const results = await forEachOf(ui, sessions, deed, ({ id }) =>
      ui.client.call('discard', { session: id, confirmed: told.includes(id) }),
    );
    ui.say(compact([ui.state.message, ...results.map(({ note }) => note), undo]).join(' '));
  };
  // Those with work come first, since a long list is cut.
  const rows = sortBy(stakes, [({ work }) => (work ? 0 : 1)]).map(({ session, words }) => ({
    name: fullName(session),
    words,
  }));
  const warnings = [
    running > 0 && `${running} ${running === 1 ? 'is' : 'are'} still running, and will be stopped.`,
    editors.length > 0 && describeEditors(editors),
    ...surprisesAmong(ui.state, sessions),
  ];
  return (
    <Confirm
      title={`Discard ${plural(sessions.length, 'marked session')}?`}
      items={itemsOf(rows, space)}
      warning={compact(warnings).join(' ')}
      text={withWork > 0 ? `The work of ${withWork} goes to the trash. ${undo}` : undo}
      verb="discard"
      onYes={onYes}
    />
  );
}
