import { relay } from '../multiplexers/relay.ts';
import { spinney } from '../multiplexers/spinney.ts';
import { tmux } from '../multiplexers/tmux.ts';
import { inTurns, type Part } from '../part.ts';
import { besideEach, type Series, seriesOf } from '../report.ts';
import { type Figures, typeAmong } from '../typing.ts';

const CONTENDERS = [spinney, tmux, relay];

export const floor: Part = {
  name: 'floor',
  title: 'ten panes, beside two Node processes that only pass on the keys and their echoes',
  needs: ['tmux', 'python3'],
  readsProc: true,
  async run({ rounds, seconds }) {
    const results = await inTurns(rounds, CONTENDERS, (multiplexer) => typeAmong(10, multiplexer, seconds));
    const all = (key: keyof Figures): Series[] => seriesOf(CONTENDERS, results, (figures) => figures[key]);
    return [
      ...besideEach('Key to screen, median (ms)', all('medianMs')),
      ...besideEach('CPU (% of a core)', all('cpuPercent')),
    ];
  },
};
