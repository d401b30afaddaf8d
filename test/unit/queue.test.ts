import { expect, test } from 'vitest';
import { Queue } from '../../src/base/queue.ts';

function heldJob() {
  let finish: () => void;
  const done = new Promise<void>((resolve) => {
    finish = resolve;
  });
  return { job: () => done, finish };
}

test('a queue is idle as soon as its last job has answered', async () => {
  const queue = new Queue();
  await queue.run(async () => {});
  expect(queue.isIdle).toBe(true);
});

test('a job that is cancelled while it waits never runs', async () => {
  const [queue, first, cancel, ran] = [new Queue(), heldJob(), new AbortController(), []];
  void queue.run(first.job);
  const second = queue.run(async () => ran.push('second'), cancel.signal);
  cancel.abort(new Error('Cancelled'));
  await expect(second).rejects.toThrow('Cancelled');
  first.finish();
  await queue.run(async () => ran.push('third'));
  expect(ran).toEqual(['third']);
});

test('a job that is cancelled while it runs keeps its place until it ends', async () => {
  const [queue, first, cancel, order] = [new Queue(), heldJob(), new AbortController(), []];
  const running = queue.run(() => first.job().then(() => order.push('first')), cancel.signal);
  const next = queue.run(async () => order.push('next'));
  cancel.abort();
  setImmediate(first.finish);
  await Promise.all([running, next]);
  expect(order).toEqual(['first', 'next']);
});
