/** Output that no key caused is read, and sent, about 30 times a second. */
const FRAME_MS = 33;

type Job = () => void;

const due = { read: new Set<Job>(), send: new Set<Job>() };
let isArmed = false;
let lastFrame = Number.NEGATIVE_INFINITY;

/**
 * Runs a job once, at the next frame: at once after a quiet spell. Waking costs more than most output does, so all
 * panes and clients share one clock, at each tick of which every read comes before any send.
 */
export function onNextFrame(step: keyof typeof due, job: Job): void {
  due[step].add(job);
  if (isArmed) return;
  isArmed = true;
  setTimeout(tick, Math.max(0, Math.round(lastFrame + FRAME_MS - performance.now())));
}

function run(jobs: Set<Job>): void {
  for (const job of [...jobs]) {
    jobs.delete(job);
    job();
  }
}

function tick(): void {
  lastFrame = performance.now();
  try {
    run(due.read);
    run(due.send);
  } finally {
    isArmed = due.read.size + due.send.size > 0;
    if (isArmed) setTimeout(tick, FRAME_MS);
  }
}
