import { clamp } from 'es-toolkit';
import { Box } from 'ink';
import { type ReactElement, useEffect, useState } from 'react';
import { reportOf } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { Contender, Race } from '../../protocol/methods/tasks.ts';
import { onSession } from '../app/actions/action.ts';
import { sessionWith } from '../app/state.ts';
import type { Ui } from '../app/ui.ts';
import { confirmWinner } from '../dialogs/race-winner.tsx';
import { itemAfter, Lines, List, windowOf } from '../widgets/cells.tsx';
import { Beside, Notice, PageFrame, useModal, usePage } from '../widgets/frames.tsx';
import { type KeyTable, on, PAGE_KEYS, scrollKeys } from '../widgets/keys.tsx';
import { type Load, useLoads } from '../widgets/use-load.ts';
import { type Changes, columnLines, diffOf, type Entry, outputOf, tableOf } from './race-lines.ts';
import { newDrawnRows, tintsIn } from './review/colours.ts';
import { rowsOf } from './review/diff/rows.ts';
import { ScrolledRows } from './review/diff/scrolled-rows.ts';
import { openReview } from './review/page.tsx';

/** As many diffs stand side by side as can each have this much. */
const MIN_DIFF_COLUMNS = 58;
const NO_RACE = 'There is no race to compare. Start one in a shell: spinney race --prompt "…"';

export const RACE_KEYS = {
  choose: { keys: ['l', 'Right'], back: ['h', 'Left'], description: 'next, previous contender, as j and k' },
  output: { keys: ['o'], description: "show the check's output and the agent's answer, or the diffs again" },
  nextRace: { keys: ['Tab'], description: 'next race' },
  review: { keys: ['v', 'Enter'], description: 'review the chosen contender', hint: 'review' },
  pick: { keys: ['m'], description: 'merge it and, if it lands, discard the others', hint: 'pick the winner' },
} satisfies KeyTable;

/** Where the user is on the page. */
interface Place {
  raceId?: string;
  /** By name, since the order changes. */
  chosenName?: string;
  showsOutput?: boolean;
  /** By name, the first row shown of each contender's diff or output. */
  tops?: Record<string, number>;
}

interface RacePageProps {
  ui: Ui;
  /** These two are from before a question, for a page that opens again. */
  start?: Place;
  known?: Race[];
}

export function openRace(ui: Ui, start?: Place, known?: Race[]): void {
  ui.open('page', <RacePage ui={ui} start={start} known={known} />);
}

/** The contenders of a race, side by side. It follows them while they work. */
function RacePage({ ui, start = {}, known }: RacePageProps): ReactElement {
  const { closeKey, ...size } = usePage();
  const races = useRaces(ui, known);
  const [place, setPlace] = useState(start);
  const race =
    races?.find(({ id }) => id === place.raceId) ??
    races?.find(({ contenders }) => contenders.some(({ id }) => id === ui.state.focus)) ??
    races?.[0];
  const entries = useEntries(ui, race?.contenders ?? []);
  const chosen = entries.find(({ contender }) => contender.name === place.chosenName) ?? entries[0];
  if (!races || !race || !chosen) {
    return (
      <PageFrame label="Race" title="" keys={[closeKey]}>
        <Notice paragraphs={[races ? NO_RACE : 'Reading the races…']} />
      </PageFrame>
    );
  }
  const { contender, session } = chosen;
  const change = (changes: Place): void => setPlace({ ...place, ...changes });
  // The order changes when the race ends, and the choice must not move under the user's finger.
  if (place.chosenName === undefined) change({ raceId: race.id, chosenName: contender.name });

  const current = entries.indexOf(chosen);
  const tableRows = Math.min(entries.length, Math.ceil(size.rows / 3));
  const mostShown = Math.max(1, Math.floor(size.columns / MIN_DIFF_COLUMNS));
  const shown = entries.slice(...windowOf(entries.length, current, mostShown));
  const room = { columns: Math.floor((size.columns + 1) / shown.length) - 1, rows: size.rows - tableRows };
  const columnOf = (entry: Entry): ScrolledRows => {
    const content = place.showsOutput ? outputOf(race, entry.contender) : diffOf(entry);
    return new ScrolledRows(
      content,
      { ...room, rows: room.rows - 1 },
      { tints: tintsIn(ui) },
      place.tops?.[entry.contender.name],
    );
  };

  const column = columnOf(chosen);
  const scrollBy = (rows: number): void =>
    change({ tops: { ...place.tops, [contender.name]: clamp(column.top + rows, 0, column.lastTop) } });
  const chooseNext = (step: number): void => change({ chosenName: itemAfter(entries, chosen, step).contender.name });
  const nextRace = (): void => change({ raceId: races[(races.indexOf(race) + 1) % races.length]?.id, tops: {} });
  const toggleOutput = (): void => change({ showsOutput: !place.showsOutput, tops: {} });
  const refuse = (): void => ui.say(`${fullName(contender)} has no worktree.`);
  const keys = [
    on(PAGE_KEYS.move, chooseNext, 'choose'),
    on(RACE_KEYS.choose, chooseNext),
    on(RACE_KEYS.output, toggleOutput, place.showsOutput ? 'diff' : 'output'),
    races.length > 1 && on(RACE_KEYS.nextRace, nextRace, 'next race'),
    ...scrollKeys(column.shown - 1, scrollBy, 'scroll'),
    on(RACE_KEYS.review, session ? () => onSession(ui, session.id, openReview) : refuse),
    on(RACE_KEYS.pick, session ? () => confirmWinner(ui, race, contender) : refuse),
    closeKey,
  ];

  const [title = ''] = race.prompt.trim().split('\n');
  const alert = races.length > 1 ? `${races.indexOf(race) + 1} of ${plural(races.length, 'race')}` : '';
  return (
    <PageFrame label="Race" title={title} alert={alert} keys={keys} onReopen={() => openRace(ui, place, races)}>
      <List height={tableRows} items={tableOf(race, entries, chosen)} current={current} row={(row) => row} />
      <Box height={room.rows}>
        {shown.map((entry, index) => (
          <Beside key={entry.contender.name} width={room.columns} isFirst={index === 0}>
            <Lines lines={() => columnLines(columnOf(entry), entry, entry === chosen, room.columns)} />
          </Beside>
        ))}
      </Box>
    </PageFrame>
  );
}

/** Undefined until the server has answered. */
function useRaces(ui: Ui, known?: Race[]): Race[] | undefined {
  const { close } = useModal();
  const [races, setRaces] = useState(known);
  useEffect(() => {
    const hear = (event: { races: Race[] }): void => setRaces(event.races);
    ui.client.on('races', hear);
    ui.client.call('races', {}).then(hear, (error: unknown) => {
      close();
      ui.showError(reportOf(error));
    });
    return () => void ui.client.off('races', hear);
  }, [ui, close]);
  return races;
}

/** Reads each contender's changes, and again whenever its counts move. */
function useEntries(ui: Ui, contenders: Contender[]): Entry[] {
  const sessions = contenders.map(({ id }) => sessionWith(ui.state, id));
  const loads = sessions.flatMap((session): Load<Changes>[] => {
    if (!session) return [];
    const { id, state, added, removed, ahead, dirty, offline } = session;
    const load = async (): Promise<Changes> => {
      const diff = await ui.client.call('diff', { session: id });
      return { diff, rows: rowsOf(diff), drawn: newDrawnRows(ui) };
    };
    const basis = JSON.stringify([state, added, removed, ahead, dirty, offline]);
    // What has been read stays until its host is back.
    return [{ key: id, basis, isPaused: offline, load }];
  });
  const loaded = useLoads(loads);
  return contenders.map((contender, index) => {
    const session = sessions[index];
    const { value, error } = (session && loaded.get(session.id)) ?? {};
    return { contender, session, changes: error ? undefined : value, error };
  });
}
