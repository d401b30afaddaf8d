import { type ReactElement, useRef, useState } from 'react';
import { reportOf } from '../../../base/errors.ts';
import type { CallOptions, Client } from '../../../client/client.ts';
import { passedIn } from '../../../protocol/describe/checks.ts';
import { fullName, namedBy } from '../../../protocol/host-names.ts';
import type { CheckedSession, CheckFailure, CheckRun, CheckView } from '../../../protocol/methods/checks.ts';
import type { Run } from '../../../protocol/screen.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { BOLD, DIM, prose } from '../../../terminal/cells/spans.ts';
import { widthOf } from '../../../terminal/cells/text.ts';
import { askToFixCheck } from '../../app/actions/ask-to-fix.ts';
import { markedSessions } from '../../app/actions/marked.ts';
import { currentProject, focusedSession, sessionWith } from '../../app/state.ts';
import type { Ui } from '../../app/ui.ts';
import { mergeThese } from '../../dialogs/merge.tsx';
import { askForTrust } from '../../dialogs/trust.tsx';
import { itemAfter, Lines, List, Rule } from '../../widgets/cells.tsx';
import { PageFrame, usePage } from '../../widgets/frames.tsx';
import { bind, type KeyTable, on, PAGE_KEYS } from '../../widgets/keys.tsx';
import { useLoad } from '../../widgets/use-load.ts';
import { useTail } from '../../widgets/use-tail.ts';
import { failureOf, mostUrgent, rowOf, titleOf, verdictOn } from './lines.ts';

const MAX_NAME_COLUMNS = 28;

export const CHECK_KEYS = {
  fix: { keys: ['F'], description: 'send the failure to the agent that caused it', hint: 'ask its agent' },
  merge: { keys: ['m'], description: 'merge the sessions that passed', hint: 'merge passed' },
  again: { keys: ['r'], description: 'check again', hint: 'check again' },
  cancel: { keys: ['c'], description: 'cancel the check', hint: 'cancel' },
  goTo: { keys: ['Enter'], description: "go to the chosen session's pane", hint: 'go to it' },
} satisfies KeyTable;

/** What to check. Without `sessions`, all that have work in that place. */
interface Order {
  place: CallOptions;
  sessions?: string[];
}

interface CheckPageProps {
  ui: Ui;
  order: Order;
  outcome: Promise<CheckRun>;
  /** The session to begin on. */
  first?: string;
}

/** Checks the marked sessions, or else all in the focused one's project and on its machine. */
export function openCheck(ui: Ui): Promise<void> | void {
  // A page shows one session and hides the marks.
  const marked = ui.state.dialog?.kind === 'page' ? [] : markedSessions(ui.state);
  const [first = focusedSession(ui.state)] = marked;
  const isolated = marked.filter((each) => each.isolated && !each.queued);
  if (marked.length > 0 && isolated.length === 0) return ui.say('No marked session has a worktree to check.');
  if (isolated.some(({ host, project }) => host !== first?.host || project !== first?.project))
    return ui.say('Only the sessions of one project on one machine can be checked together.');
  const place = { host: first?.host ?? null, project: first?.project ?? currentProject(ui.state) };
  if (marked.length > 0) return runCheck(ui, { place, sessions: isolated.map(({ id }) => id) }, true);
  return first?.check?.state === 'failed' ? showFailure(ui, { place }, first.id) : runCheck(ui, { place }, true);
}

/** Whoever sees a failed check in the sidebar wants to know why, and not to wait for another. */
async function showFailure(ui: Ui, order: Order, session: string): Promise<void> {
  const asking = ui.client.call('lastCheck', { session });
  const isExplained = (run: CheckRun | null): run is CheckRun =>
    !!run && run.state !== 'running' && run.failures.some(({ blamed }) => blamed?.session === session);
  const open = ({ run }: CheckView): void => {
    if (isExplained(run)) showCheck({ ui, order, outcome: Promise.resolve(run), first: session });
    else ui.attempt(() => runCheck(ui, order, true));
  };
  await ui.awaitDialog(asking.then(open));
}

/** The check goes on if its page is closed. The status bar then tells how it ended. */
async function runCheck(ui: Ui, order: Order, reuse = false): Promise<void> {
  const outcome = ui.client.call('check', { sessions: order.sessions, reuse }, order.place);
  const isShown = (): boolean => ui.state.dialog?.view.type === CheckPage;
  const page = showCheck({ ui, order, outcome });
  try {
    const run = await outcome;
    if (!isShown()) ui.say(`Check: ${titleOf(run)}. ${ui.keyHint('check')} shows more.`);
  } catch (error) {
    const refusal = reportOf(error);
    const mayAsk = refusal.code === 'untrusted' && ui.state.dialog === page;
    ui.close(page);
    if (!mayAsk) throw error;
    askForTrust(ui, refusal, () => runCheck(ui, order));
  }
}

function showCheck(props: CheckPageProps): ReturnType<Ui['open']> {
  props.ui.update({ message: null });
  return props.ui.open('page', <CheckPage {...props} />);
}

/** Follows the check that is running there. Each call is answered when there is something new. */
function useProgress(client: Client, place: CallOptions, isPaused: boolean): CheckView | undefined {
  const seen = useRef<string>(undefined);
  const load = async (): Promise<CheckView> => {
    const view = await client.call('lastCheck', { seen: seen.current }, place);
    seen.current = view.revision;
    return view;
  };
  const { value } = useLoad(load, { basis: seen.current, isPaused });
  return value?.run?.state === 'running' ? value : undefined;
}

/** The sessions of a check, and below them its output, or what it found of one. */
function CheckPage(props: CheckPageProps): ReactElement {
  const { ui, order, outcome } = props;
  const { close, closeKey, columns, rows } = usePage();
  const { value: ended } = useLoad(() => outcome);
  // Until the user has chosen a session, the page shows the one that most needs them.
  const [chosen, choose] = useState(props.first);
  const [, setAsks] = useState(0);
  const tail = useTail(`${chosen} ${ended?.id}`);
  const progress = useProgress(ui.client, order.place, !!ended || tail.isHeld);
  const run = ended ?? progress?.run;
  const sessions = run?.sessions ?? [];
  const checked = sessions.find(({ session }) => session === chosen) ?? (run ? mostUrgent(run) : undefined);
  const failure = ended && checked && failureOf(ended, checked);

  const listRows = Math.min(sessions.length, Math.max(1, Math.floor((rows - 2) / 3)));
  const verdict = ended && checked ? prose(verdictOn(ended, checked), columns - 2).slice(0, rows - listRows - 1) : [];
  const lines = ended ? (checked?.error?.details ?? failure?.output ?? []) : (progress?.lines ?? []);
  const output = tail.over(lines, rows - listRows - 1 - verdict.length);

  const act = (action: () => unknown) => async (): Promise<void> => {
    try {
      await action();
    } catch (error) {
      ui.complain(error);
    }
  };
  const ask = async (asked: CheckFailure): Promise<void> => {
    await askToFixCheck(ui, asked);
    asked.asked = true;
    setAsks((count) => count + 1);
  };
  const goTo = (): void => {
    close();
    ui.focus(checked?.session);
  };
  const [firstPassed, ...morePassed] = ended ? mergeable(ui, ended) : [];
  const keys = [
    ...bind(CHECK_KEYS, {
      fix: failure && !!sessionWith(ui.state, failure.blamed?.session) && act(() => ask(failure)),
      merge: firstPassed && (() => mergeThese(ui, [firstPassed, ...morePassed])),
      again: ended && (() => ui.attempt(() => runCheck(ui, order))),
      cancel: !ended && !!run && act(() => ui.client.call('cancelCheck', { id: run.id })),
      goTo: !!sessionWith(ui.state, checked?.session) && goTo,
    }),
    on(PAGE_KEYS.move, (step) => choose(checked && itemAfter(sessions, checked, step).session), 'move'),
    ...output.keys,
    closeKey,
  ];

  const current = checked ? sessions.indexOf(checked) : 0;
  const nameColumns = Math.min(MAX_NAME_COLUMNS, Math.max(...sessions.map((each) => widthOf(fullName(each)))));
  const row = (each: CheckedSession, isCurrent: boolean): Run[] =>
    run ? rowOf(run, each, { isCurrent, nameColumns, columns }) : [];
  const subject = ended && checked ? fullName(checked) : 'output';
  const place = sessions.length > listRows ? `· ${current + 1} of ${sessions.length} ` : '';
  const title = run ? titleOf(run) : 'starting…';
  return (
    <PageFrame label="Check" title={title} keys={keys} keptHints={1} onReopen={() => showCheck(props)}>
      <List height={listRows} items={sessions} current={current} row={row} />
      {checked && (
        <Rule
          left={[
            ['─', DIM],
            [` ${subject} `, BOLD],
            [place, DIM],
          ]}
        />
      )}
      <Lines marginX={1} lines={verdict} />
      <Lines marginX={1} lines={output.draw} />
    </PageFrame>
  );
}

/** Those that passed and are still there. A child comes before its parent, since its work lands with that one's. */
function mergeable({ state }: Ui, run: CheckRun): SessionInfo[] {
  const passed = passedIn(run).flatMap(({ session }) => sessionWith(state, session) ?? []);
  const childrenOf = (parent?: SessionInfo): SessionInfo[] =>
    passed
      .filter((each) => namedBy(each, each.parent, passed) === parent)
      .flatMap((each) => [...childrenOf(each), each]);
  return childrenOf(undefined);
}
