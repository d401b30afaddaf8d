import type { SessionInfo } from '../../protocol/sessions.ts';
import type { Store } from '../app/store.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

function unitOf(ageMs: number): [ms: number, letter: string] {
  if (ageMs < HOUR_MS) return [MINUTE_MS, 'm'];
  return ageMs < DAY_MS ? [HOUR_MS, 'h'] : [DAY_MS, 'd'];
}

/** As in "<1m", "12m", "3h" or "2d". Seconds would keep an idle screen busy. */
export function describeAge(since: string, now: number): string {
  const age = now - Date.parse(since);
  const [unit, letter] = unitOf(age);
  return age < MINUTE_MS ? '<1m' : `${Math.floor(age / unit)}${letter}`;
}

/** How long until an age reads differently, or a limit or a quota is reset. */
function untilNextChange(sessions: SessionInfo[], now: number): number {
  const waits = sessions.flatMap(({ stateSince, need, usage }) => {
    // A host's clock may be ahead of ours.
    const ages = [stateSince, need?.since].map((since) => Math.max(0, now - Date.parse(since ?? '')));
    const resets = [usage?.limit, ...(usage?.quotas ?? [])].map((each) => Date.parse(each?.resetsAt ?? '') - now);
    return [...ages.map((age) => unitOf(age)[0] - (age % unitOf(age)[0])), ...resets];
  });
  return Math.min(DAY_MS, ...waits.filter((wait) => wait > 0));
}

/** Has the screen drawn again whenever time alone has put it out of date. */
export function followClock(store: Store): void {
  let timer: NodeJS.Timeout | undefined;
  let timed: SessionInfo[] | undefined;
  const wind = (): void => {
    clearTimeout(timer);
    timed = store.state.sessions;
    const tick = (): void => {
      wind();
      store.redraw();
    };
    timer = setTimeout(tick, untilNextChange(timed, Date.now())).unref();
  };
  store.on('change', () => store.state.sessions === timed || wind());
  wind();
}
