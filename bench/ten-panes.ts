// Runs the same ten panes in Spinney and in tmux, in turns, and prints the ratios. See docs/performance.md.
import { execFileSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import which from 'which';
import { formatTable } from '../src/cli/table.ts';
import { spinney, tmux } from './contenders.ts';
import { type Figures, percentile, runRound } from './round.ts';

/** `goal` is the most that Spinney may take, as a multiple of tmux. */
const MEASURES: { key: keyof Figures; label: string; goal?: number }[] = [
  { key: 'medianMs', label: 'Key to screen, median (ms)', goal: 4 },
  { key: 'p95Ms', label: 'Key to screen, 95th percentile (ms)' },
  { key: 'cpuPercent', label: 'CPU (% of a core)', goal: 3 },
  { key: 'kilobytesPerSecond', label: 'Bytes to the terminal (KB/s)' },
  { key: 'memoryMb', label: 'Memory (MB)' },
];

const { values } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, seconds: { type: 'string', default: '20' } },
});
const [roundCount, seconds] = [Number(values.rounds), Number(values.seconds)];

function refuse(cause: string, next: string): never {
  console.error(`${cause}\n${next}`);
  process.exit(2);
}

if (!(roundCount >= 1 && seconds > 0))
  refuse('--rounds and --seconds take positive numbers.', 'For example: --rounds 3 --seconds 20');
if (process.platform !== 'linux') refuse('The benchmark reads CPU times from /proc.', 'Run it on Linux.');
for (const program of ['tmux', 'python3']) {
  if (!which.sync(program, { nothrow: true }))
    refuse(`The benchmark needs ${program}.`, 'Install it, then run this again.');
}

const rounds: { ours: Figures; theirs: Figures }[] = [];
for (let round = 1; round <= roundCount; round++) {
  console.error(`Round ${round} of ${roundCount}`);
  rounds.push({ theirs: await runRound(tmux, seconds), ours: await runRound(spinney, seconds) });
}

const median = (numbers: number[]): string => percentile(numbers, 0.5).toFixed(2);
const rows = MEASURES.map(({ key, label, goal }) => {
  const ratios = rounds.map(({ ours, theirs }) => ours[key] / theirs[key]);
  const isMet = goal === undefined || percentile(ratios, 0.5) <= goal;
  if (!isMet) process.exitCode = 1;
  return [
    label,
    median(rounds.map(({ ours }) => ours[key])),
    median(rounds.map(({ theirs }) => theirs[key])),
    median(ratios),
    `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`,
    goal === undefined ? '' : `${goal}: ${isMet ? 'met' : 'MISSED'}`,
  ];
});
const tmuxVersion = execFileSync('tmux', ['-V'], { encoding: 'utf8' }).trim();
console.log(
  `${tmuxVersion}, Node ${process.version}, ${availableParallelism()} cores, ${roundCount} rounds of ${seconds} s`,
);
console.log(formatTable([['', 'Spinney', 'tmux', 'Ratio', 'Spread', 'Goal'], ...rows]).join('\n'));
