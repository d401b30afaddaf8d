import { MULTIPLEXERS } from '../multiplexers/installed.ts';
import { inTurns, type Part } from '../part.ts';
import { alone, atMost, beside, besideEach, type Series, seriesOf, under } from '../report.ts';
import { type Figures, typeAmong } from '../typing.ts';

export const panes: Part = {
  name: 'panes',
  title: 'ten panes, of which nine are busy and one echoes keys',
  needs: ['tmux', 'python3'],
  readsProc: true,
  async run({ rounds, seconds }) {
    const results = await inTurns(rounds, MULTIPLEXERS, (multiplexer) => typeAmong(10, multiplexer, seconds));
    const all = (key: keyof Figures): Series[] => seriesOf(MULTIPLEXERS, results, (figures) => figures[key]);
    const zellij = all('medianMs').find(({ name }) => name === 'Zellij');
    const [p95, memory] = ['Key to screen, 95th percentile (ms)', 'Memory (MB)'];
    return [
      ...besideEach('Key to screen, median (ms)', all('medianMs'), { tmux: atMost(1.4) }),
      ...besideEach(p95, all('p95Ms')),
      ...(zellij ? [beside(p95, all('p95Ms')[0].figures, { ...zellij, name: "Zellij's median" }, under(1))] : []),
      ...besideEach('CPU (% of a core)', all('cpuPercent'), { tmux: atMost(1.4) }),
      ...besideEach('Bytes to the terminal (KB/s)', all('kilobytesPerSecond'), { tmux: atMost(0.6) }),
      alone(memory, all('memoryMb')[0].figures, atMost(230)),
      ...besideEach(memory, all('memoryMb')),
    ];
  },
};
