import { expect, test, vi } from 'vitest';
import { Lock } from '../../src/server/process/lock.ts';

const REPOSITORY = {};

test('a job does not run while the health check fails', async () => {
  const lock = new Lock(() => Promise.reject(new Error('moved')));
  const job = vi.fn();
  await expect(lock.mutate(REPOSITORY, job)).rejects.toThrow('moved');
  expect(job).not.toHaveBeenCalled();
});

test('a failed health check leaves the lock free', async () => {
  const lock = new Lock(vi.fn().mockRejectedValueOnce(new Error('moved')));
  await lock.mutate(REPOSITORY, async () => {}).catch(() => {});
  expect(await lock.mutate(REPOSITORY, async () => 'ran')).toBe('ran');
});
