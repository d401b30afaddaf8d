import type { Overview } from '../../protocol/api.ts';

/** A session's number, and where the session is, for when it is not listed. */
interface Numbered {
  number: number;
  project?: string;
  host?: string;
}

/** By session id. */
export type Numbers = Record<string, Numbered>;

type Known = Pick<Overview, 'sessions' | 'hosts' | 'projects'>;

/** Its project or its host has not answered, so it may well be there still. */
function isOutOfSight({ project, host }: Numbered, { hosts, projects }: Known): boolean {
  if (project && !projects) return true;
  const other = projects?.find(({ root }) => root === project);
  const machine = (project ? other?.hosts : hosts)?.find(({ name }) => name === host);
  return [other, machine].some((place) => place?.state === 'connecting' || place?.state === 'offline');
}

/** Each session keeps its number, and a new one gets the lowest that is free. A split needs none, nor does a queued task. */
export function withNumbers(before: Numbers, known: Known): Numbers {
  const { sessions } = known;
  const ids = new Set(sessions.map(({ id }) => id));
  const kept = Object.entries(before).filter(([id, numbered]) => ids.has(id) || isOutOfSight(numbered, known));
  const numbers = Object.fromEntries(kept);
  const taken = new Set(kept.map(([, { number }]) => number));
  let number = 1;
  for (const { id, project, host, beside, queued } of sessions) {
    if (numbers[id] || beside || queued) continue;
    while (taken.has(number)) number++;
    numbers[id] = { number: number++, ...(project && { project }), ...(host && { host }) };
  }
  return numbers;
}

/** What a saved layout holds of them. */
export function numbersIn(saved: unknown): Numbers {
  const entries = Object.entries(saved ?? {}).filter(([, each]) => Number.isInteger(each?.number) && each.number > 0);
  return Object.fromEntries(entries);
}
