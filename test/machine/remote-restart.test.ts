import { expect } from 'vitest';
import { test } from '../support/hosts.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { OtherBuild } from '../support/other-build.ts';
import { expectRefusal } from '../support/scenario.ts';
import { start } from '../support/tasks.ts';

test("keys and a task go on while a host's servers freeze, die and restart", async ({ box, host, open }) => {
  const { remote } = await host();
  await box.run('new', 'box:far', '--', 'cat');
  const run = start(
    box,
    'run',
    '--host',
    'box',
    '--isolation',
    'none',
    '--',
    'sh',
    '-c',
    `echo before; ${WAIT}; cat; exit 7`,
  );
  const ran = run.read();
  await waiting(remote);
  const ui = await open({ args: ['-w', 'box:far'] });
  const echoes = (word: string): Promise<void> => {
    ui.type(`${word}\r`);
    return ui.sees(new RegExp(`${word}[^]*${word}`));
  };
  await echoes('first');

  const before = await box.json('server', 'status', '--host', 'box');
  process.kill(before.pid, 'SIGSTOP');
  await echoes('frozen').finally(() => process.kill(before.pid, 'SIGKILL'));
  await echoes('killed');
  expect(await box.json('server', 'restart', '--host', 'box')).toEqual({ restarted: true, host: 'box' });
  await echoes('restarted');
  expect((await remote.json('server', 'status')).terminalServer.pid).not.toBe(before.terminalServer.pid);
  await remote.idle('later');
  await ui.sees('box:later');
  expect(ui.raw).not.toMatch(/offline|was lost/);

  run.child.stdin.end('after\n');
  letGo(remote);
  expect(await ran).toEqual({ code: 7, stdout: 'before\nafter\n', stderr: '' });
});

test('a newer build moves a host on under a task and a UI, and an older one leaves it', async ({ box, host, open }) => {
  const { remote } = await host();
  const { pid } = await box.json('new', 'box:far', '--', 'cat');
  const run = start(
    box,
    'run',
    '--host',
    'box',
    '--isolation',
    'none',
    '--no-stdin',
    '--',
    'sh',
    '-c',
    `${WAIT}; echo after; exit 7`,
  );
  await waiting(remote);
  const ui = await open();
  await ui.sees('box:far');

  // It works from another project, as a colleague's machine would, and so leaves the servers here alone.
  const elsewhere = `${box.folder}/elsewhere`;
  box.git('clone', '--quiet', box.repo, elsewhere);
  box.write(`${elsewhere}/.git/spinney/hosts.json`, box.read('.git/spinney/hosts.json'));
  box.projects.push(elsewhere);
  const newer = new OtherBuild(box, 'newer');
  const { stdout, stderr } = await newer.attempt('-C', elsewhere, 'ls', '--host', 'box', '--json');
  expect(stderr).toMatch(/^On box: Moved the servers from/m);
  expect(JSON.parse(stdout).sessions[0]).toMatchObject({ pid, state: 'running' });
  await ui.sees('box has moved to a newer build');

  for (const command of [
    ['stop', 'box:far'],
    ['server', 'restart', '--host', 'box'],
  ])
    expectRefusal(await box.attempt(command), 'On box: The running server is of a newer build', 'Upgrade this copy');
  letGo(remote);
  expect(await run.read()).toEqual({ code: 7, stdout: 'after\n', stderr: '' });
});
