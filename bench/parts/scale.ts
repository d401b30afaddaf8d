import { setTimeout as delay } from 'node:timers/promises';
import { inArena } from '../multiplexers/arena.ts';
import { SCROLLBACK_LINES } from '../multiplexers/multiplexer.ts';
import { addSessions, spinney } from '../multiplexers/spinney.ts';
import { inTurns, type Part } from '../part.ts';
import { alone, atMost, beside, type Goal, type Row } from '../report.ts';
import { type Figures, typeAmong } from '../typing.ts';
import { residentMb } from '../usage.ts';
import { watching } from '../watcher.ts';
import { allPrinted, endOf, stillPanes } from '../workloads.ts';

/** In even steps. */
const COUNTS = [10, 40, 70, 100];
const SETTLE_MS = 3000;
/** Were memory to grow with the square of the count, the last step would cost over three times the first. */
const LINEAR = atMost(1.5);

/** With a client attached, as more and more sessions fill their history. */
function memoryAtEachCount(): Promise<number[]> {
  const panes = stillPanes(Math.max(...COUNTS), SCROLLBACK_LINES);
  return inArena(spinney, panes.slice(0, COUNTS[0]), async (arena) => {
    const figures: number[] = [];
    for (const [step, count] of COUNTS.entries()) {
      await addSessions(arena.box, panes.slice(COUNTS[step - 1] ?? count, count));
      await allPrinted(arena.box, panes.slice(0, count));
      await watching(arena, async (watcher) => {
        await watcher.appearanceOf(endOf(panes[0]));
        await delay(SETTLE_MS);
        figures.push(await residentMb([...arena.serverPids, watcher.pid]));
      });
    }
    return figures;
  });
}

function memoryRows(memory: number[]): Row[] {
  const each = (step: number): number[] => [(memory[step] - memory[step - 1]) / (COUNTS[step] - COUNTS[step - 1])];
  const span = (step: number): string => `${COUNTS[step - 1] + 1} to ${COUNTS[step]}`;
  const last = COUNTS.length - 1;
  return [
    ...COUNTS.map((count, step) => alone(`${count} sessions with full history (MB)`, [memory[step]])),
    beside(`Each of sessions ${span(last)} (MB)`, each(last), { name: span(1), figures: each(1) }, LINEAR),
  ];
}

export const scale: Part = {
  name: 'scale',
  title: '100 sessions, of which ten are visible and all but one are busy',
  needs: ['python3'],
  readsProc: true,
  async run({ rounds, seconds }) {
    const [hundred, ten] = await inTurns(rounds, [100, 10], (count) => typeAmong(count, spinney, seconds));
    const row = (label: string, key: keyof Figures, goal?: Goal): Row => {
      const [ours, figures] = [hundred, ten].map((results) => results.map((result) => result[key]));
      return beside(label, ours, { name: 'ten sessions', figures }, goal);
    };
    return [
      row('Key to screen, median (ms)', 'medianMs', atMost(2)),
      row('Key to screen, 95th percentile (ms)', 'p95Ms'),
      row('CPU (% of a core)', 'cpuPercent'),
      row('Memory (MB)', 'memoryMb'),
      ...memoryRows(await memoryAtEachCount()),
    ];
  },
};
