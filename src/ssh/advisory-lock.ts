import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { errnoOf, unlessFailing } from '../base/errors.ts';
import { birthOf } from '../os/processes/process.ts';

const RETRY_MS = 20;

/**
 * Lets processes do something one after another, and returns what releases the lock. It is a courtesy and no guarantee:
 * one that has waited for `timeoutMs` goes ahead, so a stuck process holds no one up for long.
 */
export async function acquireLock(lock: string, timeoutMs: number, signal?: AbortSignal): Promise<() => void> {
  const release = (): void => rmSync(lock, { force: true });
  const holderNow = (): number | undefined => unlessFailing(() => Number(readlinkSync(lock)));
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline && !signal?.aborted; await delay(RETRY_MS)) {
    try {
      symlinkSync(`${process.pid}`, lock);
      return release;
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error;
    }
    const holder = holderNow();
    if (holder !== undefined && !birthOf(holder) && holderNow() === holder) release();
  }
  return () => {};
}
