import { clamp, compact, upperFirst } from 'es-toolkit';
import { Box } from 'ink';
import { type ReactElement, useMemo, useState } from 'react';
import type { ErrorReport } from '../../../base/errors.ts';
import { plural } from '../../../base/text.ts';
import type { Size } from '../../../protocol/api.ts';
import { fullName } from '../../../protocol/host-names.ts';
import type { Timeline } from '../../../protocol/methods/checkpoints.ts';
import type { Diff } from '../../../protocol/methods/review.ts';
import type { SessionInfo } from '../../../protocol/sessions.ts';
import { onSession } from '../../app/actions/action.ts';
import { fork } from '../../app/actions/sessions.ts';
import { sessionWith } from '../../app/state.ts';
import type { Ui } from '../../app/ui.ts';
import { itemAfter, Lines, List } from '../../widgets/cells.tsx';
import { Beside, Notice, PageFrame, usePage } from '../../widgets/frames.tsx';
import { type Binding, bind, type KeyTable, on, PAGE_KEYS } from '../../widgets/keys.tsx';
import { type Loaded, useLoad, useTicks } from '../../widgets/use-load.ts';
import { openReviewOn } from '../review/page.tsx';
import { useDiffView } from '../review/use-diff-view.ts';
import { fileLines, headingOf, listRow, sideHeading } from './lines.ts';
import { type Destination, endOf, keyOf, type Moment, momentsOf, nameOf, rangeOf, startOf } from './moments.ts';
import { confirmRewind } from './rewind.tsx';

/** A checkpoint is saved a little after the turn that it ends, and no event says when. */
const REFRESH_MS = 1000;
/** From this width the list stands beside the diff. Below it, the list is above. */
const MIN_COLUMNS_FOR_SIDE = 110;
const LIST_COLUMNS = { least: 44, most: 72, share: 0.36 };

export const TIMELINE_KEYS = {
  rewind: { keys: ['r'], description: 'rewind to the end of the chosen turn', hint: 'rewind to it' },
  before: { keys: ['R'], description: 'rewind to just before it, with its prompt ready to edit', hint: 'to before it' },
  fork: { keys: ['f'], description: 'fork from the end of it, and leave the session as it is', hint: 'fork' },
  review: { keys: ['v', 'Enter'], description: 'review it', hint: 'review' },
  checkpoint: { keys: ['c'], description: 'save a checkpoint now', hint: 'checkpoint' },
  all: { keys: ['a'], description: 'show or hide the checkpoints from the middle of turns' },
} satisfies KeyTable;

interface TimelineProps {
  ui: Ui;
  opened: SessionInfo;
  /** These two are from before a question, for a page that opens again. */
  start?: string;
  known: Timeline;
}

export async function openTimeline(ui: Ui, session: SessionInfo): Promise<void> {
  if (!session.isolated) return ui.say(`${fullName(session)} has no worktree of its own, so it has no checkpoints.`);
  const known = await ui.client.call('checkpoints', { session: session.id });
  ui.open('page', <TimelinePage ui={ui} opened={session} known={known} />);
}

/** A session's turns, beside the changes of the chosen one. Until the user chooses, that is the newest. */
function TimelinePage({ ui, opened, start, known }: TimelineProps): ReactElement {
  const { close, closeKey, ...size } = usePage();
  const session = sessionWith(ui.state, opened.id) ?? opened;
  const { id, offline } = session;
  const ticks = useTicks(REFRESH_MS);
  const [savedId, setSavedId] = useState('');
  const { value: timeline = known, error } = useLoad(() => ui.client.call('checkpoints', { session: id }), {
    basis: `${ticks} ${savedId}`,
    isPaused: offline,
  });
  const [chosenKey, setChosenKey] = useState(start);
  const [showsAll, setShowsAll] = useState(false);
  const moments = useMemo(() => momentsOf(timeline), [timeline]);
  const listed = moments.filter(({ key, partOf }) => showsAll || partOf === undefined || key === chosenKey);
  const newest = moments.find(({ turn, dropped }) => turn !== null && !dropped) ?? moments[0];
  const chosen = moments.find(({ key }) => key === chosenKey) ?? newest;

  const { isWide, list, detail } = layOut(size, listed.length);
  const heading = chosen ? headingOf(chosen, detail.columns, Math.floor(detail.rows / 5)) : [];
  const changes = useChanges(ui, session, chosen);
  const view = useDiffView(ui, changes.value, { ...detail, rows: detail.rows - heading.length }, chosen?.key);

  const checkpoint = async (): Promise<void> => {
    const saved = await ui.client.call('checkpoint', { session: id });
    setSavedId(saved.id);
    setChosenKey(keyOf(saved));
    ui.say(saved.isNew ? `Saved checkpoint ${saved.id}.` : 'Nothing has changed since that checkpoint.');
  };
  const saving = on(TIMELINE_KEYS.checkpoint, () => checkpoint().catch((thrown: unknown) => ui.complain(thrown)));
  const frame = { label: 'Timeline', title: titleOf(session, moments), alert: offline ? 'offline' : error?.message };
  if (!chosen) {
    return (
      <PageFrame {...frame} keys={[saving, closeKey]}>
        <Notice paragraphs={['It has no checkpoints yet. One is saved as each turn begins and ends.']} />
      </PageFrame>
    );
  }

  const choose = (moment: Moment): void => setChosenKey(moment === newest ? undefined : moment.key);
  const hidden = moments.length - listed.length;
  const rewindTo = (destination: Destination | undefined, otherwise: string) => (): void =>
    destination ? confirmRewind(ui, session, destination) : ui.say(otherwise);
  const forkHere = (): Promise<void> => {
    close();
    return fork(ui, session, endOf(moments, chosen));
  };
  const range = rangeOf(chosen);
  const review = (): unknown =>
    range ? onSession(ui, id, (_, now) => openReviewOn(ui, now, range)) : ui.say('The start has no changes to review.');
  // A new turn must not take away a diff that is being read.
  const staying = ({ run, ...key }: Binding): Binding =>
    on(key, (step) => {
      setChosenKey(chosen.key);
      return run(step);
    });
  const keys = [
    on(PAGE_KEYS.move, (step) => choose(itemAfter(listed, chosen, step))),
    ...bind(TIMELINE_KEYS, {
      rewind: rewindTo(endOf(moments, chosen), 'That turn has not ended. R rewinds to just before it.'),
      before: rewindTo(startOf(moments, chosen), `Nothing is kept from before ${nameOf(chosen)}.`),
      fork: forkHere,
      review,
    }),
    saving,
    (showsAll || hidden > 0) &&
      on(TIMELINE_KEYS.all, () => setShowsAll(!showsAll), showsAll ? 'show fewer' : `show ${hidden} more`),
    ...view.keys.map(staying),
    closeKey,
  ];

  const reopen = (): void =>
    void ui.open('page', <TimelinePage ui={ui} opened={session} start={chosenKey} known={timeline} />);
  const digits = `${Math.max(...moments.map(({ turn }) => turn ?? 0))}`.length;
  const files = changes.value?.files ?? [];
  const note = noteOn(chosen, changes);
  return (
    <PageFrame {...frame} keys={keys} keptHints={1} onReopen={reopen}>
      <Box flexDirection={isWide ? 'row' : 'column'} height={size.rows}>
        <Box flexDirection="column" width={list.columns}>
          {isWide && <Lines lines={[sideHeading('Turns', list.columns)]} />}
          <List
            height={list.rows}
            items={listed}
            current={listed.indexOf(chosen)}
            row={(moment, isChosen) => listRow(moment, isChosen, list.columns, digits)}
            onClick={choose}
          />
          {isWide && files.length > 0 && <Lines marginTop={1} lines={(room) => fileLines(files, room)} />}
        </Box>
        <Beside width={detail.columns} isFirst={!isWide}>
          <Lines lines={heading} />
          {note.length > 0 ? (
            <Notice paragraphs={note} />
          ) : (
            <Lines height={detail.rows - heading.length} lines={view.lines} />
          )}
        </Beside>
      </Box>
    </PageFrame>
  );
}

function layOut({ columns, rows }: Size, count: number): { isWide: boolean; list: Size; detail: Size } {
  if (columns < MIN_COLUMNS_FOR_SIDE) {
    const above = Math.min(count, Math.ceil(rows / 3));
    return { isWide: false, list: { columns, rows: above }, detail: { columns, rows: rows - above } };
  }
  const side = clamp(Math.floor(columns * LIST_COLUMNS.share), LIST_COLUMNS.least, LIST_COLUMNS.most);
  // The rest is for the chosen one's files.
  const list = { columns: side, rows: Math.min(count, Math.floor((rows * 2) / 3)) };
  return { isWide: true, list, detail: { columns: columns - side - 1, rows } };
}

function titleOf(session: SessionInfo, moments: Moment[]): string {
  const turns = moments.filter(({ turn }) => turn);
  const { length } = turns.filter(({ dropped }) => dropped);
  return compact([fullName(session), plural(turns.length - length, 'turn'), length && `${length} dropped`]).join(' · ');
}

/** A turn that is under way is read again whenever the session's counts move, and once more when it has ended. */
function useChanges(ui: Ui, session: SessionInfo, moment?: Moment): Loaded<Diff | undefined> {
  const { id, added, removed, ahead, dirty, offline } = session;
  const range = moment && rangeOf(moment);
  const basis = moment?.saved?.id ?? JSON.stringify([added, removed, ahead, dirty]);
  const load = async (): Promise<Diff | undefined> => range && ui.client.call('diff', { session: id, ...range });
  return useLoad(load, { key: moment?.key, basis, isPaused: offline });
}

/** What is said in place of a diff, if anything. */
function noteOn(moment: Moment, { value: diff, error }: { value?: Diff; error?: ErrorReport }): string[] {
  if (moment.turn === 0) return ['The worktree as it was when the session began.'];
  if (error) return [error.message, error.hint];
  if (!diff) return ['Reading the changes…'];
  if (diff.files.length + diff.leftOut.length > 0) return [];
  return [`${upperFirst(nameOf(moment))} ${moment.saved ? 'changed no files' : 'has changed no files so far'}.`];
}
