import { useEffect, useRef, useState } from 'react';
import { type ErrorReport, reportOf } from '../../base/errors.ts';

export interface Load<T> {
  /** What it is about, such as a session's id. */
  key?: string;
  /** It is loaded again when this changes. */
  basis?: string | number;
  /** Once it has been loaded, it is not loaded again for as long as this holds. */
  isPaused?: boolean;
  load(): Promise<T>;
}

/** Both are undefined until the first answer. A failure leaves the last value in place. */
export interface Loaded<T> {
  value?: T;
  error?: ErrorReport;
}

/** Asks the server for several things, and keeps them current. One call is under way for each at a time. */
export function useLoads<T>(wanted: Load<T>[]): Map<string, Loaded<T>> {
  const [results, setResults] = useState(new Map<string, Loaded<T>>());
  const asked = useRef(new Map<string, { basis: Load<T>['basis']; isUnderWay: boolean }>()).current;
  useEffect(() => {
    // What is no longer wanted is asked for afresh when it is wanted again.
    for (const key of asked.keys()) if (!wanted.some((each) => (each.key ?? '') === key)) asked.delete(key);
    for (const { key = '', basis, isPaused, load } of wanted) {
      const last = asked.get(key);
      if (last && (isPaused || last.isUnderWay || last.basis === basis)) continue;
      const call = { basis, isUnderWay: true };
      asked.set(key, call);
      const finish = (result: Loaded<T>): void => {
        call.isUnderWay = false;
        if (asked.get(key) === call)
          setResults((old) => new Map(old).set(key, { value: old.get(key)?.value, ...result }));
      };
      load().then(
        (value) => finish({ value }),
        (error: unknown) => finish({ error: reportOf(error) }),
      );
    }
  });
  return results;
}

/** A `basis` for what changes with no event to say so. It grows at that interval, unless it is paused. */
export function useTicks(intervalMs: number, isPaused = false): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (isPaused) return;
    const timer = setInterval(() => setTicks((count) => count + 1), intervalMs).unref();
    return () => clearInterval(timer);
  }, [intervalMs, isPaused]);
  return ticks;
}

export function useLoad<T>(load: () => Promise<T>, when: Omit<Load<T>, 'load'> = {}): Loaded<T> {
  return useLoads([{ ...when, load }]).get(when.key ?? '') ?? {};
}
