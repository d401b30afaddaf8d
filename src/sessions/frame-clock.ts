/** Output that no key caused is sent about 30 times a second. One that only trickles, as a spinner does, is read 20 times. */
const FRAME_MS = { read: 50, send: 33 };

type Job = () => void;
type Step = keyof typeof FRAME_MS;

const due = { read: new Set<Job>(), send: new Set<Job>() };
/** The step whose pace the timer keeps. */
let armedFor: Step | undefined;
let timer: NodeJS.Timeout | undefined;
let lastFrame = Number.NEGATIVE_INFINITY;

/**
 * Runs a job once, at the next frame: at once after a quiet spell. Waking costs more than most output does, so all
 * panes and clients share one clock, at each tick of which every read comes before any send.
 */
export function onNextFrame(step: Step, job: Job): void {
  due[step].add(job);
  if (armedFor !== 'send' && armedFor !== step) arm(step);
}

function arm(step: Step): void {
  armedFor = step;
  clearTimeout(timer);
  timer = setTimeout(tick, Math.max(0, Math.round(lastFrame + FRAME_MS[step] - performance.now())));
}

function run(jobs: Set<Job>): void {
  for (const job of [...jobs]) {
    jobs.delete(job);
    job();
  }
}

function tick(): void {
  lastFrame = performance.now();
  armedFor = 'send';
  try {
    run(due.read);
    run(due.send);
  } finally {
    armedFor = undefined;
    if (due.read.size + due.send.size > 0) arm(due.send.size > 0 ? 'send' : 'read');
  }
}
