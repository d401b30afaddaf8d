import { join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/hosts.ts';
import { expectRefusal } from '../support/scenario.ts';

test('a folder that was adopted on a host is removed by the user, and by no agent', async ({ box, host }) => {
  const { remote, name } = await host();
  const [path, session] = [join(remote.folder, 'login'), `${name}:login`];
  remote.git('worktree', 'add', '--quiet', '-b', 'topic', path);
  expect(await box.run('adopt', path, '--host', name, '--', 'cat')).toContain(`spinney release ${session}`);

  box.settings({ agentsMay: ['steer', 'merge'] });
  const [inPane, startedByHand] = [{ SPINNEY_SESSION_ID: (await box.idle('lead')).id }, { CLAUDECODE: '1' }];
  for (const [at, env] of [inPane, startedByHand].entries()) {
    remote.write(join(path, 'new.txt'), `${at}\n`);
    expect((await box.attempt(['merge', session], { env })).stdout).toContain('Its worktree stays: it was adopted');
    expectRefusal(
      await box.attempt(['discard', session, '--yes'], { env }),
      'it was adopted',
      'Leave that to the user',
    );
  }
  await box.run('discard', session, '--yes');
  expect(remote.has(path)).toBe(false);
});
