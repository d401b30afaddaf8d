import { type ErrorReport, reportOf } from '../../base/errors.ts';
import { fullName } from '../../protocol/host-names.ts';
import type { SessionInfo } from '../../protocol/model.ts';
import type { Diff } from '../../protocol/review.ts';
import type { Contender, Race } from '../../protocol/tasks.ts';
import { actOn } from '../act-on.ts';
import { type Drawing, leavesPage, type Page } from '../dialogs/page.ts';
import type { Regions } from '../draw/regions.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import { type Row, rowsOf } from '../review/rows.ts';
import type { Ui } from '../ui.ts';
import { drawRace } from './draw.ts';
import { confirmWinner } from './winner.ts';

const CHOOSE: Record<string, number> = { j: 1, Down: 1, l: 1, Right: 1, k: -1, Up: -1, h: -1, Left: -1 };
const SCROLL_SCREENS: Record<string, number> = { ' ': 1, PageDown: 1, b: -1, PageUp: -1 };
const SCROLL_ROWS: Record<string, number> = { J: 1, K: -1 };

/** A contender's changes, as they were when its session looked like `basis`. */
export interface Changes {
  basis: string;
  diff?: Diff;
  rows: Row[];
  failure?: ErrorReport;
}

/** The contenders of a race, side by side. It follows them while they work. */
export class RacePage implements Page {
  readonly kind = 'page';
  /** Undefined until the server has answered. */
  races?: Race[];
  showsOutput = false;
  /** The first row shown of each contender's diff or output, and how many were shown. Drawing corrects both. */
  readonly scroll = new Map<string, { top: number; shown: number }>();
  /** By name, since the order changes. */
  private chosenName?: string;
  private raceId?: string;
  private readonly changes = new Map<string, Changes>();
  private readonly loading = new Set<string>();

  constructor(readonly ui: Ui) {}

  get race(): Race | undefined {
    return this.races?.find(({ id }) => id === this.raceId) ?? this.races?.[0];
  }

  get chosen(): Contender | undefined {
    const contenders = this.race?.contenders ?? [];
    return contenders.find(({ name }) => name === this.chosenName) ?? contenders[0];
  }

  async open(): Promise<void> {
    const { ui } = this;
    const onRaces = ({ races }: { races: Race[] }): void => {
      this.races = races;
      const { focus } = ui.state;
      this.raceId ??= (races.find(({ contenders }) => contenders.some(({ id }) => id === focus)) ?? races[0])?.id;
      // The order changes when the race ends, and the choice must not move under the user's finger.
      this.chosenName ??= this.chosen?.name;
      ui.update({});
    };
    const follow = (): void => {
      if (ui.state.dialog === this) this.loadChanges();
      else ui.off('change', follow).client.off('races', onRaces);
    };
    ui.client.on('races', onRaces);
    ui.on('change', follow).update({ dialog: this });
    try {
      onRaces(await ui.client.call('races', {}));
    } catch (error) {
      if (ui.state.dialog === this) ui.update({ dialog: null });
      throw error;
    }
  }

  reopen(): Promise<void> {
    return this.open();
  }

  sessionOf({ id }: Contender): SessionInfo | undefined {
    return this.ui.state.sessions.find((session) => session.id === id);
  }

  changesOf(contender: Contender): Changes | undefined {
    return this.sessionOf(contender) && this.changes.get(contender.id ?? '');
  }

  input(input: Input): void {
    const { ui, race, chosen, races = [] } = this;
    const key = nameIn(input);
    if (leavesPage(key)) ui.update({ dialog: null });
    if (!race || !chosen) return;
    const { contenders } = race;
    const place = this.scroll.get(chosen.name);
    if (CHOOSE[key]) this.chosenName = (contenders[contenders.indexOf(chosen) + CHOOSE[key]] ?? chosen).name;
    if (place) place.top += (SCROLL_ROWS[key] ?? 0) + (SCROLL_SCREENS[key] ?? 0) * Math.max(1, place.shown - 1);
    if (key === 'o' || key === 'Tab') this.scroll.clear();
    if (key === 'o') this.showsOutput = !this.showsOutput;
    if (key === 'Tab') this.raceId = races[(races.indexOf(race) + 1) % races.length]?.id;
    if (['v', 'Enter', 'm'].includes(key) && !this.sessionOf(chosen)) ui.say(`${fullName(chosen)} has no worktree.`);
    else if (key === 'v' || key === 'Enter') actOn(ui, chosen.id ?? '', 'review');
    else if (key === 'm') confirmWinner(ui, race, chosen);
    ui.update({});
  }

  draw(screen: Rect, regions: Regions): Drawing {
    return drawRace(this, screen, regions);
  }

  private loadChanges(): void {
    for (const contender of this.race?.contenders ?? []) {
      const session = this.sessionOf(contender);
      if (!session || this.loading.has(session.id)) continue;
      const { id, state, added, removed, ahead, dirty, offline } = session;
      // What has been read stays until its host is back.
      if (offline && this.changes.has(id)) continue;
      const basis = JSON.stringify([state, added, removed, ahead, dirty, offline]);
      if (this.changes.get(id)?.basis !== basis) void this.load(id, basis);
    }
  }

  private async load(id: string, basis: string): Promise<void> {
    this.loading.add(id);
    try {
      const diff = await this.ui.client.call('diff', { session: id });
      this.changes.set(id, { basis, diff, rows: rowsOf(diff) });
    } catch (error) {
      this.changes.set(id, { basis, rows: [], failure: reportOf(error) });
    }
    this.loading.delete(id);
    this.ui.update({});
  }
}
