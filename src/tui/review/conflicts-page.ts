import { type ErrorReport, reportOf } from '../../base/errors.ts';
import { abridged, plural } from '../../base/text.ts';
import type { ActionName } from '../../config/keys.ts';
import { describeStep, type Forecast } from '../../protocol/forecast.ts';
import { fullName } from '../../protocol/host-names.ts';
import { withFullNames } from '../../protocol/outcomes.ts';
import type { Run } from '../../protocol/screen.ts';
import { actOn } from '../act-on.ts';
import { type Drawing, leavesPage, type Page } from '../dialogs/page.ts';
import { CURSOR, PageFrame, windowOf } from '../dialogs/page-frame.ts';
import type { Regions } from '../draw/regions.ts';
import { BOLD, DIM, glyphsOf, type Span, spread, styled } from '../draw/spans.ts';
import type { Rect } from '../geometry.ts';
import type { Input } from '../input/decoder.ts';
import { nameIn } from '../input/key-names.ts';
import { fit } from '../text.ts';
import type { Ui } from '../ui.ts';
import type { Hint } from '../views/key-hints.tsx';

const STEPS: Record<string, number> = { j: 1, Down: 1, k: -1, Up: -1 };
const ACTION_KEYS: Record<string, ActionName> = { Enter: 'review', v: 'review', m: 'merge', x: 'discard' };
const HINTS: Hint[] = [
  ['j k', 'choose'],
  ['Enter', 'review'],
  ['m', 'merge'],
  ['x', 'discard'],
  ['r', 'reload'],
  ['q', 'close'],
];

/** The suggested landing order, and under each session what it conflicts with. It follows the agents' work. */
export class ConflictsPage implements Page {
  readonly kind = 'page';
  private forecast?: Forecast;
  private failure?: ErrorReport;
  /** By name, since the order changes. */
  private chosen?: string;
  private isLoading = false;
  /** What the sidebar said when the forecast was last asked for. */
  private basis?: string;

  constructor(private readonly ui: Ui) {}

  open(): void {
    const { ui } = this;
    const follow = (): void => {
      if (ui.state.dialog === this) void this.load();
      else ui.off('change', follow);
    };
    ui.on('change', follow).update({ dialog: this });
  }

  input(input: Input): void {
    const { ui } = this;
    const name = nameIn(input);
    const order = this.forecast?.order ?? [];
    const session = ui.state.sessions.find((each) => fullName(each) === this.chosen);
    if (STEPS[name])
      this.chosen = order[order.findIndex((step) => step.name === this.chosen) + STEPS[name]]?.name ?? this.chosen;
    if (ACTION_KEYS[name] && session) actOn(ui, session.id, ACTION_KEYS[name]);
    if (name === 'r') this.basis = undefined;
    ui.update(leavesPage(name) ? { dialog: null } : {});
  }

  draw(screen: Rect, regions: Regions): Drawing {
    const frame = new PageFrame(screen, regions);
    const { forecast, failure } = this;
    const { body } = frame;
    const count = forecast?.conflicts.length;
    const title =
      count === undefined ? '' : count === 0 ? 'none foreseen' : `${count} foreseen, counting uncommitted work`;
    frame.chrome({ label: 'Conflicts', title, alert: '' }, HINTS);
    if (forecast && !failure) {
      const { lines, current } = this.linesOf(forecast, body);
      // A third down the screen, so that the chosen session's files show under it.
      frame.lines(body, lines.slice(...windowOf(lines.length, current + Math.floor(body.rows / 4), body.rows)));
    } else {
      const said = failure ? [failure.message, failure.hint] : ['Trying the merges…'];
      frame.text(body, [[], ...said.map((line): Span[] => [[line]])]);
    }
    return { layers: frame.layers, cursor: null };
  }

  private linesOf(
    { conflicts, order, unchecked }: Forecast,
    { columns, rows }: Rect,
  ): { lines: Run[][]; current: number } {
    const heading = order.length > 0 ? ' Suggested landing order ' : ' No session has work to land ';
    const lines = [[], spread([[heading, BOLD]], [], columns, ['─', DIM])];
    const add = (...spans: Span[]): number => lines.push(glyphsOf(spans));
    const width = Math.max(...order.map(({ name }) => name.length));
    let current = 0;
    order.forEach((step, index) => {
      const { name, blockedBy } = step;
      const isChosen = name === this.chosen;
      if (isChosen) current = lines.length;
      add(
        isChosen ? CURSOR : [' '],
        [`${index + 1}`.padStart(2), DIM],
        blockedBy.length > 0 ? [' ✗ ', styled('red')] : [' ✓ ', styled('green')],
        [name, isChosen ? styled(null, 'bold', 'inverse') : BOLD],
        [`${' '.repeat(width - name.length)}  ${describeStep(step)}`],
      );
      for (const clash of conflicts) {
        const other = clash.name === name ? clash.with : !clash.isTarget && clash.with === name && clash.name;
        if (!other) continue;
        add(
          [`      with ${other}`, styled('red')],
          [`${clash.isTarget ? ', its target' : ''}: ${plural(clash.files.length, 'file')}`],
        );
        for (const file of abridged(clash.files, Math.ceil(rows / 3)))
          add([`        ${fit(file, columns - 9, 'start')}`]);
      }
    });
    for (const { name, reason } of unchecked)
      add(['    ? ', styled('yellow')], [name, BOLD], [` is not checked: ${reason}`]);
    return { lines, current };
  }

  private async load(): Promise<void> {
    const { ui } = this;
    const basis = JSON.stringify(ui.state.sessions);
    if (this.isLoading || basis === this.basis) return;
    Object.assign(this, { basis, isLoading: true });
    try {
      this.forecast = withFullNames(await ui.client.call('conflicts', {}));
      this.failure = undefined;
      const { order } = this.forecast;
      if (!order.some(({ name }) => name === this.chosen)) this.chosen = order[0]?.name;
    } catch (error) {
      this.failure = reportOf(error);
    }
    this.isLoading = false;
    ui.update({});
  }
}
