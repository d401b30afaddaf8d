// Runs Spinney beside tmux, Zellij, plain git and a bare Node, and prints the ratios. See docs/reference/performance.md.
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { placeOf } from '../test/support/sandbox.ts';
import { cleanUpOnSignals } from './clean-up.ts';
import { MULTIPLEXERS } from './multiplexers/installed.ts';
import { zellij } from './multiplexers/zellij.ts';
import { type Part, versionOf } from './part.ts';
import { attach } from './parts/attach.ts';
import { checkpoint } from './parts/checkpoint.ts';
import { flood } from './parts/flood.ts';
import { forecast } from './parts/forecast.ts';
import { guard } from './parts/guard.ts';
import { history } from './parts/history.ts';
import { huge } from './parts/huge.ts';
import { idle } from './parts/idle.ts';
import { idleProjects } from './parts/idle-projects.ts';
import { installs } from './parts/installs.ts';
import { landing } from './parts/landing.ts';
import { ls } from './parts/ls.ts';
import { manyFiles } from './parts/many-files.ts';
import { newWorktree } from './parts/new.ts';
import { newLarge } from './parts/new-large.ts';
import { otherProject } from './parts/other-project.ts';
import { panes } from './parts/panes.ts';
import { review } from './parts/review.ts';
import { scale } from './parts/scale.ts';
import { settled } from './parts/settled.ts';
import { ssh } from './parts/ssh.ts';
import { stalls } from './parts/stalls.ts';
import { formatRows } from './report.ts';

const PARTS: Part[] = [
  panes,
  settled,
  flood,
  stalls,
  idle,
  idleProjects,
  attach,
  ls,
  scale,
  ssh,
  otherProject,
  newWorktree,
  installs,
  newLarge,
  guard,
  landing,
  history,
  manyFiles,
  huge,
  checkpoint,
  forecast,
  review,
];

function refuse(cause: string, next: string): never {
  console.error(`${cause}\n${next}`);
  process.exit(2);
}

function readOptions(): { rounds: string; seconds: string; only?: string } {
  try {
    return parseArgs({
      options: {
        rounds: { type: 'string', default: '3' },
        seconds: { type: 'string', default: '20' },
        only: { type: 'string' },
      },
    }).values;
  } catch (error) {
    return refuse((error as Error).message, 'For example: npm run bench -- --only panes,flood --rounds 1 --seconds 5');
  }
}

function partNamed(name: string): Part {
  const names = PARTS.map((part) => part.name);
  return PARTS[names.indexOf(name)] ?? refuse(`There is no part "${name}".`, `Choose from ${names.join(', ')}.`);
}

const options = readOptions();
const length = { rounds: Number(options.rounds), seconds: Number(options.seconds) };
const parts = options.only?.split(',').map(partNamed) ?? PARTS;
const needed = new Set(parts.flatMap(({ needs = [] }) => needs));

if (!(Number.isInteger(length.rounds) && length.rounds >= 1 && length.seconds > 0))
  refuse('--rounds takes a whole number and --seconds a number, both above 0.', 'For example: --rounds 3 --seconds 20');
if (process.platform !== 'linux' && parts.some(({ readsProc }) => readsProc)) {
  const others = PARTS.filter(({ readsProc }) => !readsProc).map(({ name }) => name);
  refuse('The benchmark reads CPU and memory from /proc.', `Run it on Linux, or add: --only ${others.join()}`);
}
for (const program of needed) {
  if (!placeOf(program)) refuse(`The benchmark needs ${program}.`, 'Install it, or choose other parts with --only.');
}

const rivals = needed.has('tmux') ? MULTIPLEXERS.flatMap(({ version }) => version?.() ?? []) : [];
const versions = [`Node ${process.version}`, versionOf('git', '--version'), ...rivals];
console.log(`${versions.join(', ')}; ${availableParallelism()} cores`);
if (needed.has('tmux') && !MULTIPLEXERS.includes(zellij))
  console.log('Zellij is not on PATH, so it is left out, and so is the goal that is set against it.');

cleanUpOnSignals();
const missed: string[] = [];
for (const part of parts) {
  console.log(`\n${part.name}: ${part.title}`);
  const rows = await part.run(length);
  console.log(formatRows(rows));
  missed.push(...rows.filter(({ goal }) => goal && !goal.isMet).map(({ label }) => `  ${part.name}: ${label}`));
}
console.log(missed.length > 0 ? `\nMissed:\n${missed.join('\n')}` : '\nNo goal was missed.');
process.exitCode = missed.length > 0 ? 1 : 0;
