import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Client } from '../../src/client/client.ts';
import { connect } from '../../src/client/connect.ts';
import { runningServer } from '../../src/client/project-server.ts';
import { latestClaim } from '../../src/protocol/connection/claim.ts';
import { locateProject } from '../../src/worktree/project/locate.ts';
import { eventually } from '../support/eventually.ts';
import { test } from '../support/hosts.ts';
import { change, letGo, subjects, WAIT, waiting, wasTold } from '../support/landing.ts';
import { OtherBuild } from '../support/other-build.ts';
import { Puppet } from '../support/puppet.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { expectNoWorktrees, expectRefusal } from '../support/scenario.ts';
import type { Sshd } from '../support/sshd.ts';
import { start, swarmFile } from '../support/tasks.ts';

/** How often `WAIT` has been reached. The next to reach it waits again. */
function takeWaits(remote: Sandbox): number {
  const { length } = remote.read(join(remote.home, 'waiting')).trim().split('\n');
  for (const file of ['waiting', 'go']) rmSync(join(remote.home, file));
  return length;
}

/** Some client has noticed that the link is down. */
function retried(sshd: Sshd): Promise<void> {
  const { connections } = sshd;
  return eventually(() => expect(sshd.connections).toBeGreaterThan(connections));
}

test('a session lives its whole life on a host, with no repository here', async ({ box, host }) => {
  const sshd = await host();
  const { remote } = sshd;
  rmSync(join(box.repo, '.git'), { recursive: true });
  await sshd.add();
  remote.write('.env', 'KEY=there\n');
  remote.write('notes/plan.txt', 'plan\n');
  remote.write('.worktreeinclude', 'notes/\n');
  remote.commit('Include the notes');
  remote.git('branch', 'worktree-amber');
  rmSync(join(remote.bin, 'mv'));
  Puppet.install(remote, 'claude');
  box.env.ONLY_HERE = 'laptop';

  const made = await box.json('new', '--host', 'box', '--prompt', 'amber');
  expect(made).toMatchObject({ name: 'amber-2', host: 'box', agent: 'claude', path: remote.in('amber-2') });
  const agent = new Puppet(remote, 'amber-2');
  await agent.reports('working');
  expect([agent.variable('HOME'), agent.variable('ONLY_HERE')]).toEqual([remote.home, undefined]);
  expect(remote.read(remote.in('amber-2', '.env'))).toBe('KEY=there\n');
  expect(remote.read(remote.in('amber-2', 'notes/plan.txt'))).toBe('plan\n');
  expectRefusal(await box.attempt(['new', 'box:amber']), 'On box: The name "amber" is taken', 'leftover');

  const write = (path: string) => ({ tool_name: 'Write', tool_input: { file_path: path }, cwd: made.path });
  expect(await agent.hook('PreToolUse', write(join(remote.repo, 'app.txt')), 'guard')).toContain('"deny"');
  expect(await agent.hook('PreToolUse', write('app.txt'), 'guard')).toBe('');
  expect((await box.json('activity', made.id)).denials).toMatchObject([{ path: join(remote.repo, 'app.txt') }]);
  expect(await box.run('wait', 'box:amber-2', '--for', 'working')).toBe('box:amber-2 working\n');

  change(remote, 'amber-2', 'one', 'ONE');
  expect(await box.run('fork', 'box:amber-2', 'box:twin')).toMatch(/^Started box:twin \(claude\)/);
  change(remote, 'twin', 'ONE', 'UNO');
  expect(await box.run('ls', '--host', 'box')).toMatch(/box:amber-2 +working .* conflicts with box:twin\n/);
  expect(await box.run('conflicts', '--host', 'box')).toContain('box:amber-2 conflicts with box:twin');
  expect(await box.run('diff', 'box:twin')).toContain('-one\n+UNO\n');

  expect(await box.run('merge', 'box:amber-2')).toMatch(/^Merged box:amber-2 into main/);
  expect(remote.read('app.txt')).toMatch(/^ONE\n/);
  expectRefusal(await box.attempt(['discard', 'box:twin']), 'On box: twin holds', 'spinney discard box:twin --yes');
  const [, undo] = /"spinney undo (box:\w+)"/.exec(await box.run('discard', 'box:twin', '--yes'));
  expect(remote.has(remote.in('twin'))).toBe(false);
  expect(await box.run('undo', undo)).toContain('spinney resume box:twin');
  expect(remote.read(remote.in('twin', 'app.txt'))).toMatch(/^UNO\n/);
  expect(await box.run('undo', '--host', 'box')).toContain('main is back where it was before box:amber-2');
  expect(remote.read('app.txt')).toMatch(/^one\n/);

  expectRefusal(await box.attempt(['new', 'box:x', '--agent', 'codex']), 'On box: "codex"', 'spinney new --host box');
  remote.settings({ setupCommand: 'echo "no database"; false' });
  await box.run('new', 'box:half');
  await remote.until('needs-input', 'half');
  expect(await remote.pane('half')).toMatch(/no database\n.*exit code 1.*\n.*s for a shell here/);
  expect(await box.run('rename', 'box:half', 'part')).toMatch(/^Renamed box:half to box:part\. /);

  // A creation that breaks down leaves a shell that says why, which is this machine's session.
  remote.write('.git/refs/heads/worktree-broken.lock', '');
  expectRefusal(await box.attempt(['new', 'box:broken']), 'On box:', 'box:shell is a shell there');
  await box.run('send', 'box:shell', 'pwd > where');
  await eventually(() => expect(remote.read('where')).toBe(`${remote.repo}\n`));
  expect(await box.run('capture', 'box:shell')).toMatch(/^The session could not be made\.\n[\s\S]*\.lock/);
  expectRefusal(await box.attempt(['new', 'box:shell']), 'already a session called "box:shell"', 'another name');

  await box.run('server', 'stop', '--host', 'box');
  expect(await box.json('server', 'status', '--host', 'box')).toMatchObject({ running: false, pid: null });
  expect((await latestClaim(join(remote.repo, '.git/spinney'))).live).toBeUndefined();
});

test('what a cut link interrupts is done once, and its command still gets the result', async ({ box, host }) => {
  const sshd = await host();
  const { remote } = sshd;
  remote.hook('post-checkout', WAIT);
  const creating = box.attempt(['new', '--host', 'box', '--', 'cat']);
  await waiting(remote);
  sshd.cut();
  letGo(remote);
  await eventually(async () => expect(await remote.sessions()).toHaveLength(1));
  sshd.restore();
  expect(await creating).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Started box:amber /) });
  expect([takeWaits(remote), remote.branches()]).toEqual([1, ['main', 'worktree-amber']]);
  rmSync(join(remote.repo, '.git/hooks/post-checkout'));

  sshd.stall();
  const stalled = await box.attempt(['ls'], { env: { SPINNEY_HOST_PATIENCE: '1' } });
  expect(stalled).toMatchObject({ code: 0, stdout: expect.stringMatching(/box:amber +offline \(was running\)/) });
  expect(stalled.stderr).toContain('box is offline');
  sshd.cut();
  sshd.restore();

  // Input and output cross the gap, in order and once.
  const script = `read -r a; echo "got $a"; ${WAIT}; echo meanwhile; : > "$HOME/said"; cat; exit 7`;
  const run = start(box, 'run', '--host', 'box', '--', 'sh', '-c', script);
  const ran = run.read();
  run.child.stdin.write('first\n');
  await waiting(remote);
  sshd.cut();
  await retried(sshd);
  run.child.stdin.end('second\n');
  letGo(remote);
  await eventually(() => remote.read(join(remote.home, 'said')));
  sshd.restore();
  expect(await ran).toMatchObject({ code: 7, stdout: 'got first\nmeanwhile\nsecond\n' });
  expect(takeWaits(remote)).toBe(1);

  // The server that made this merge has left by the time the link is back.
  change(remote, 'amber', 'one', 'ONE');
  remote.settings({ checkCommand: WAIT });
  const merging = box.attempt(['merge', 'box:amber']);
  await waiting(remote);
  sshd.cut();
  letGo(remote);
  await eventually(() => expect(remote.has(remote.in('amber'))).toBe(false));
  await eventually(async () => expect((await latestClaim(join(remote.repo, '.git/spinney'))).live).toBeUndefined());
  sshd.restore();
  expect(await merging).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Merged box:amber into main.*\n$/) });
  expect([takeWaits(remote), subjects(remote).length]).toEqual([1, 2]);
  await eventually(() => expect(readdirSync(join(remote.repo, '.git/spinney/receipts'))).toEqual([]));
});

test("a host's sessions are checked there, and its hint works as typed here", async ({ box, host }) => {
  const { remote } = await host();
  await box.run('new', 'box:amber', '--', 'cat');
  remote.write(remote.in('amber', 'bad.txt'), 'x\n');
  remote.settings({ checkCommand: '! ls bad.txt' });

  const { code, stderr } = await box.attempt(['check', '--host', 'box']);
  expect([code, stderr]).toEqual([4, expect.stringMatching(/^checking amber….*amber fails on main/s)]);

  await box.attempt(/: spinney (.*)\n$/.exec(stderr)[1].split(' '));
  await wasTold(remote, 'amber', 'amber fails on main');
});

test('two hosts and this machine share a swarm, a merge and a wait', async ({ box, host }) => {
  const [one, two] = [await host({ name: 'one' }), await host({ name: 'two' })];
  const task = (name: string, more = {}) => ({ name, command: `ls *.txt > ${name}.txt`, ...more });
  const across = await box.attempt(['swarm', swarmFile(box, [task('a'), task('b', { host: 'two', needs: 'a' })])]);
  expectRefusal(across, '1 mistake', 'Correct the file', 2);
  expect(across.stderr).toContain('b runs on two, and a runs on this machine');

  const tasks = [
    task('a', { host: 'one' }),
    task('b'),
    task('c', { host: 'two' }),
    task('d', { host: 'one', needs: 'a' }),
  ];
  two.remote.git('branch', 'worktree-c');
  const taken = await box.attempt(['swarm', swarmFile(box, tasks)]);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringMatching(/On two: .* nothing was started/) });
  for (const place of [box, one.remote]) expectNoWorktrees(place);
  two.remote.git('branch', '-D', 'worktree-c');

  const swarm = await box.json('swarm', swarmFile(box, tasks), '--merge');
  const placed = [
    ['a', 'one'],
    ['b', undefined],
    ['c', 'two'],
    ['d', 'one'],
  ];
  for (const list of [swarm.tasks, swarm.merged]) expect(list.map(({ name, host }) => [name, host])).toEqual(placed);
  expect(one.remote.read('d.txt')).toContain('a.txt');
  expect([box, two.remote].map((place) => [place.has('b.txt'), place.has('c.txt')])).toEqual([
    [true, false],
    [false, true],
  ]);

  // One name can be in use on each machine.
  const [here] = await Promise.all([box, one.remote, two.remote].map((place) => place.idle('same')));
  const waited = start(box, 'wait', 'two:same', 'same', 'one:same');
  const asAgent = (...args: string[]) => box.attempt(args, { env: { SPINNEY_SESSION_ID: here.id } });
  expectRefusal(await asAgent('stop', 'one:same'), 'may only look at one', '["steer"]');
  expectRefusal(await asAgent('merge', 'one:same'), 'may only look at one', '["steer","merge"]');
  expect(await asAgent('capture', 'one:same')).toMatchObject({ code: 0 });

  // A signal reaches a task whose link is down.
  const run = start(box, 'run', '--host', 'two', '--no-stdin', '--', 'sh', '-c', WAIT);
  await waiting(two.remote);
  two.cut();
  await retried(two);
  run.child.kill('SIGINT');
  const { sessions, hosts } = await box.json('ls');
  expect(hosts[1]).toMatchObject({ name: 'two', state: 'offline' });
  expect(sessions[0]).toMatchObject({ name: 'same', host: null });
  await eventually(() => expect(waited.child.stderr.readableLength).toBeGreaterThan(0));
  await Promise.all([box, one.remote, two.remote].map((place) => place.run('stop', 'same')));
  two.restore();
  expect(await run.read()).toMatchObject({ code: 130, stderr: expect.stringMatching(/two:\w+ was stopped/) });
  const { stdout, stderr } = await waited.read();
  expect(stdout).toBe('two:same stopped\nsame stopped\none:same stopped\n');
  expect(stderr).toMatch(/two .* Trying to reach it again/);
});

test('a token makes a call once, and one that the server died in is not made again', async ({ box }) => {
  await box.idle('first');
  const { project } = await locateProject(box.repo, box.env);
  const create = (client: Client, once: string, heard?: number) =>
    client.call('new', { command: ['cat'] }, { once, heard });
  const client = await connect(project, box.env);
  const [made, again] = await Promise.all([create(client, 'aaaaaaaa'), create(client, 'aaaaaaaa')]);
  expect([made.name, again.id]).toEqual(['amber', made.id]);
  await client.call('forget', { once: 'aaaaaaaa' });
  await expect(create(client, 'aaaaaaaa')).rejects.toThrow('answered already');
  await expect(create(client, '../../config')).rejects.toMatchObject({ code: 'usage' });
  expect(await client.call('recall', { once: 'cccccccc', heard: 0 })).toEqual({ hasArrived: false });

  box.hook('post-checkout', WAIT);
  const doomed = create(client, 'bbbbbbbb').catch(({ code }) => code);
  await waiting(box);
  process.kill((await runningServer(project)).pid, 'SIGKILL');
  letGo(box);
  expect(await doomed).toBe('cut-off');
  await expect(create(client, 'bbbbbbbb', 1)).rejects.toMatchObject({ code: 'cut-off' });
  client.close();
});

test("a host's server that cannot hand over is left alone until the user stops it", async ({ box, host }) => {
  await host();
  const other = new OtherBuild(box).withoutHandOver();
  for (const name of ['near', 'box:steady']) await other.run('new', name, '--', 'cat');
  const stop = 'spinney server stop --host box';
  expect(await box.json('server', 'status', '--host', 'box')).toMatchObject({ running: true, pid: expect.any(Number) });
  expectRefusal(await box.attempt(['ls']), 'The running server is of another build', '"spinney server stop"');
  await box.run('server', 'stop');
  expectRefusal(await box.attempt(['stop', 'box:steady']), 'On box: The running server is of another build', stop);
  expect((await box.json('ls')).hosts).toMatchObject([{ state: 'offline', detail: expect.stringContaining(stop) }]);

  expect(await box.json('server', 'stop', '--host', 'box')).toEqual({ stopped: true, host: 'box' });
  await box.run('resume', '--all', '--host', 'box');
  expect((await box.json('ls')).sessions).toMatchObject([{ name: 'near' }, { name: 'steady', state: 'running' }]);
});

test('a command whose files were upgraded does not upload them as its own build', async ({ box, host }) => {
  const sshd = await host();
  const other = new OtherBuild(box);
  sshd.stall();
  const starting = other.attempt('new', 'box:amber', '--json', '--', 'cat');
  await eventually(() => expect(sshd.connections).toBeGreaterThan(0));
  other.upgrade();
  sshd.restore();
  expect(JSON.parse((await starting).stdout)).toMatchObject({ error: { code: 'upgraded' } });
  expect(sshd.remote.has(join(sshd.remote.home, '.cache/spinney'))).toBe(false);
});

test("a swarm that failed on a host is continued without doing this machine's tasks again", async ({ box, host }) => {
  const one = await host({ name: 'one' });
  const file = swarmFile(box, [
    { name: 'here', command: 'echo ran >> here.txt' },
    { name: 'there', host: 'one', command: 'test -e tried.txt || { echo > tried.txt; exit 1; }' },
  ]);
  expect((await box.attempt(['swarm', file, '--merge'])).code).toBe(1);
  expect((await box.json('swarm', file, '--merge')).merged).toMatchObject([{ name: 'there', host: 'one' }]);
  expect([box.read('here.txt'), one.remote.has('tried.txt')]).toEqual(['ran\n', true]);
});
