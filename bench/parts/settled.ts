import { spinney } from '../multiplexers/spinney.ts';
import { tmux } from '../multiplexers/tmux.ts';
import { inTurns, type Part } from '../part.ts';
import { atMost, besideEach, type Series, seriesOf } from '../report.ts';
import { type Figures, typeAmong } from '../typing.ts';

const CONTENDERS = [spinney, tmux];
/** By then V8 has optimised what it will, and has given back the memory of the start. */
const SETTLED_MS = 45_000;

export const settled: Part = {
  name: 'settled',
  title: 'the same ten panes, once they have run for a while',
  needs: ['tmux', 'python3'],
  readsProc: true,
  async run({ rounds, seconds }) {
    const results = await inTurns(rounds, CONTENDERS, (multiplexer) => typeAmong(10, multiplexer, seconds, SETTLED_MS));
    const all = (key: keyof Figures): Series[] => seriesOf(CONTENDERS, results, (figures) => figures[key]);
    return [
      ...besideEach('Key to screen, median (ms)', all('medianMs'), { tmux: atMost(1.4) }),
      ...besideEach('CPU (% of a core)', all('cpuPercent'), { tmux: atMost(1.4) }),
      ...besideEach('Memory (MB)', all('memoryMb')),
    ];
  },
};
