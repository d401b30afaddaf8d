/** Output that no key caused is read, and sent, about 30 times a second. */
const BEAT_MS = 33;

type Job = () => void;

const due = { read: new Set<Job>(), send: new Set<Job>() };
let isArmed = false;
let lastBeat = Number.NEGATIVE_INFINITY;

/**
 * Runs a job once, at the next beat: at once after a quiet spell. Waking costs more than most output does, so all
 * panes and clients share one beat, on which every read comes before any send.
 */
export function onBeat(step: keyof typeof due, job: Job): void {
  due[step].add(job);
  if (isArmed) return;
  isArmed = true;
  setTimeout(beat, Math.max(0, Math.round(lastBeat + BEAT_MS - performance.now())));
}

function run(jobs: Set<Job>): void {
  for (const job of [...jobs]) {
    jobs.delete(job);
    job();
  }
}

function beat(): void {
  lastBeat = performance.now();
  try {
    run(due.read);
    run(due.send);
  } finally {
    isArmed = due.read.size + due.send.size > 0;
    if (isArmed) setTimeout(beat, BEAT_MS);
  }
}
