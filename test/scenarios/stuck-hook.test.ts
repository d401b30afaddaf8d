import { expect } from 'vitest';
import { reportOf } from '../../src/base/errors.ts';
import { bystander, noticesOf, reach } from '../stress/faults-support.ts';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT } from '../support/landing.ts';
import { test } from '../support/scenario.ts';

/** Does as the notice says. */
async function endHook(notices: string[], hook: string): Promise<void> {
  const advice = await eventually(() => {
    expect(notices.at(-1)).toContain(`.git/hooks/${hook}`);
    return notices.at(-1);
  });
  const pids = advice.split(': kill ')[1].split(' ').map(Number);
  expect(Math.min(...pids)).toBeGreaterThanOrEqual(2);
  for (const pid of pids) process.kill(pid);
}

test('whoever waits for a stuck git hook is told how to end it, and no session is lost', async ({ box }) => {
  const client = await reach(box);
  const notices = noticesOf(client);
  const expectUnharmed = await bystander(client);
  try {
    // Its child would outlive it, and keep git's output open.
    box.hook('post-checkout', `sh -c '${WAIT}'; :`);
    const made = client.call('new', { name: 'stuck', command: ['cat'] }).catch(reportOf);
    await endHook(notices, 'post-checkout');
    expect(await made).toMatchObject({ code: 'git-failed' });
    expect(box.has(box.in('stuck'))).toBe(false);

    box.hook('post-checkout', ':');
    box.hook('post-merge', WAIT);
    const merged = client.call('merge', { session: 'bystander', keep: true }).catch(reportOf);
    await endHook(notices, 'post-merge');
    expect(await merged).toMatchObject({ commit: box.git('rev-parse', 'main') });
    await expectUnharmed();
  } finally {
    letGo(box);
    client.close();
  }
});
