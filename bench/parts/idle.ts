import { setTimeout as delay } from 'node:timers/promises';
import { inArenas } from '../multiplexers/arena.ts';
import { MULTIPLEXERS } from '../multiplexers/installed.ts';
import type { Multiplexer } from '../multiplexers/multiplexer.ts';
import { spinney } from '../multiplexers/spinney.ts';
import type { Length, Part } from '../part.ts';
import { alone, besideEach, type Goal, type Row, under } from '../report.ts';
import { cpuMeter } from '../usage.ts';
import { Watcher } from '../watcher.ts';
import { doSomeWork, endOf, makeLarge, stillPanes } from '../workloads.ts';

const LINES_EACH = 100;
/** For the first readings of git to finish after an attach, and the watchers to close after a detach. */
const SETTLE_MS = 10_000;
/** After their last change, sessions are polled for checkpoints three more times. */
export const LAST_POLL_MS = 95_000;

const onLargeRepository: Multiplexer = {
  ...spinney,
  async start(box, panes) {
    makeLarge(box);
    const arena = await spinney.start(box, panes);
    doSomeWork(box, panes);
    return arena;
  },
};

/** They are idle, so all are measured at once. */
async function measure(label: string, roots: number[][], { rounds, seconds }: Length, goal: Goal): Promise<Row[]> {
  const series = MULTIPLEXERS.map(({ name }) => ({ name, figures: [] as number[] }));
  await delay(SETTLE_MS);
  for (let round = 0; round < rounds; round++) {
    const meters = roots.map((pids) => cpuMeter(pids));
    await delay(seconds * 1000);
    for (const [index, cpuPercent] of meters.entries()) series[index].figures.push(cpuPercent());
  }
  return [alone(label, series[0].figures, goal), ...besideEach(label, series)];
}

export const idle: Part = {
  name: 'idle',
  title: 'ten idle sessions on 10,000 files',
  needs: ['tmux', 'python3'],
  readsProc: true,
  run(length) {
    const panes = stillPanes(10, LINES_EACH);
    return inArenas([onLargeRepository, ...MULTIPLEXERS.slice(1)], panes, async (arenas) => {
      const watchers = arenas.map((arena) => new Watcher(arena));
      let attached: Row[];
      try {
        const shown = watchers.map((watcher) => watcher.appearanceOf(endOf(panes[0])));
        await Promise.all([...shown, watchers[0].appearanceOf('±')]);
        await delay(LAST_POLL_MS);
        const withClients = arenas.map(({ serverPids }, index) => [...serverPids, watchers[index].pid]);
        attached = await measure('Attached, CPU (% of a core)', withClients, length, under(1));
      } finally {
        await Promise.all(watchers.map((watcher) => watcher.close()));
      }
      const servers = arenas.map(({ serverPids }) => serverPids);
      return [...attached, ...(await measure('Detached, CPU (% of a core)', servers, length, under(0.2)))];
    });
  },
};
