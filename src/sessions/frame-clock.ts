/**
 * The steps of a frame, in order, and how often each comes at most. Output that no key caused is sent about 30 times a
 * second. One that only trickles, as a spinner does, is read 20 times in the focused pane, and 10 times in the others.
 */
const EVERY_MS = { background: 100, focused: 50, send: 33 };
/** A read that is due this soon joins the frame at hand, and so stays in step with the others. */
const SLACK_MS = 25;

export type Step = keyof typeof EVERY_MS;
type Job = () => void;

const stepOf = (name: Step) => ({ everyMs: EVERY_MS[name], jobs: new Set<Job>(), dueAt: 0 });
const steps = { background: stepOf('background'), focused: stepOf('focused'), send: stepOf('send') };
const inOrder = Object.values(steps);
let timer: NodeJS.Timeout | undefined;
let armedFor = Number.POSITIVE_INFINITY;

/**
 * Runs a job once, at the next frame: at once after a quiet spell. Waking costs more than most output does, so all
 * panes and clients share one clock, at each tick of which every read comes before any send.
 */
export function onNextFrame(name: Step, job: Job): void {
  const { jobs, dueAt } = steps[name];
  jobs.add(job);
  armFor(dueAt);
}

function armFor(time: number): void {
  if (time >= armedFor) return;
  armedFor = time;
  clearTimeout(timer);
  timer = setTimeout(tick, Math.max(0, Math.round(time - performance.now())));
}

function tick(): void {
  const now = performance.now();
  // So that no job arms it meanwhile.
  armedFor = Number.NEGATIVE_INFINITY;
  try {
    for (const step of inOrder) {
      if (step.dueAt > now + SLACK_MS && step !== steps.send) continue;
      step.dueAt = now + step.everyMs;
      for (const job of [...step.jobs]) {
        step.jobs.delete(job);
        job();
      }
    }
  } finally {
    armedFor = Number.POSITIVE_INFINITY;
    armFor(Math.min(...inOrder.map(({ jobs, dueAt }) => (jobs.size > 0 ? dueAt : armedFor))));
  }
}
