import { spinneyOnHost, tmuxOnHost } from '../multiplexers/on-host.ts';
import { inTurns, type Part } from '../part.ts';
import { atMost, besideEach, type Series, seriesOf } from '../report.ts';
import { type Figures, typeAmong } from '../typing.ts';

const ON_HOST = [spinneyOnHost, tmuxOnHost];

export const ssh: Part = {
  name: 'ssh',
  title: 'ten panes on a host, through ssh on loopback',
  needs: ['tmux', 'python3', 'sshd'],
  readsProc: true,
  async run({ rounds, seconds }) {
    const results = await inTurns(rounds, ON_HOST, (multiplexer) => typeAmong(10, multiplexer, seconds));
    const both = (key: keyof Figures): Series[] => seriesOf(ON_HOST, results, (figures) => figures[key]);
    return [
      ...besideEach('Key to screen, median (ms)', both('medianMs')),
      ...besideEach('Key to screen, 95th percentile (ms)', both('p95Ms')),
      ...besideEach('Bytes through ssh, both ways (KB/s)', both('kilobytesPerSecond'), { tmux: atMost(1) }),
    ];
  },
};
