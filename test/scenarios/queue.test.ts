import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting, wasTold } from '../support/landing.ts';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { expectNoWorktrees, isRunning, stateOf, test } from '../support/scenario.ts';

/** Sessions that have each left a file of their name. */
const withFiles = (box: Sandbox, ...names: string[]) =>
  Promise.all(names.map((name) => box.ran(name, `echo ${name} > ${name}.txt`)));

const startMerge = (box: Sandbox, ...names: string[]) =>
  spawn(process.execPath, [SPINNEY, 'merge', ...names], { cwd: box.repo, env: box.env, stdio: 'ignore' });

test('two that pass alone and fail together never both land, and the rest go on', async ({ box }) => {
  await Promise.all([withFiles(box, 'a', 'c'), box.idle('b')]);
  box.write(box.in('b', 'b.txt'), 'b\n');
  box.settings({
    // The check sees the sessions' files only through what setup makes of them.
    setupCommand: 'mkdir -p notes; for name in a b; do [ ! -e $name.txt ] || echo > notes/$name; done',
    checkCommand: `if [ -e notes/a -a -e notes/b ]; then printf '\\033[31mboth\\033[m \\033c!\\b\\n' >&2; exit 7; fi`,
  });
  const before = stateOf(box, box.in('b'));

  const { code, stdout, stderr } = await box.attempt(['merge', 'a', 'b', 'c']);

  expect(code).toBe(4);
  expect(stdout).toMatch(/^Merged a into main.*\nMerged c into main.*\n$/);
  expect(stderr).toContain('a, b, c: checking…');
  expect(stderr).toContain('The check failed (exit code 7) with b merged into main');
  expect(stderr).toContain('    both !␈\n');
  expect(stderr).toMatch(/\n2 merged, 1 set aside: b \(check failed\)\.\n$/);
  expect(['a.txt', 'b.txt', 'c.txt'].map((file) => box.has(file))).toEqual([true, false, true]);
  expect([stateOf(box, box.in('b')), box.git('status', '--porcelain')]).toEqual([before, '']);

  await box.run('queue', 'b', '--ask');
  await wasTold(box, 'b', 'both !␈', 'spinney sync b');
  await box.run('merge', 'b', '--no-check');
  expect(await box.sessions()).toEqual([]);
});

test('an unapproved check lets nothing land, and a session cannot change the check for the next', async ({ box }) => {
  box.write('.spinney/project.json', '{"checkCommand": "test ! -e bad.txt"}');
  box.commit('Check');
  await Promise.all([box.ran('sly', 'echo {} > .spinney/project.json'), withFiles(box, 'bad')]);
  const failures = async () => JSON.parse((await box.attempt(['merge', 'sly', 'bad', '--json'])).stdout).failed;

  expect(await failures()).toMatchObject([{ error: { code: 'untrusted' } }, { error: { code: 'untrusted' } }]);
  await box.run('trust');
  expect(await failures()).toMatchObject([{ name: 'bad', error: { code: 'check-failed' } }]);
});

test('the scratch worktree is reused, clean for each run, and set up again when a manifest changes', async ({
  box,
}) => {
  box.write('package.json', '{}');
  box.commit('Manifest');
  box.write('.env', 'secret\n');
  await Promise.all([withFiles(box, 'a', 'b', 'c', 'd'), box.ran('deps', 'echo "{ }" > package.json')]);
  box.script('npm', 'echo install >> "$HOME/log"; mkdir -p node_modules; echo dep > node_modules/dep');
  box.script(
    'check',
    `set -e; echo check >> "$HOME/log"; pwd >> "$HOME/places"
    [ "$(cat node_modules/* .env src/lib.txt)" = "$(printf 'dep\\nsecret\\nlib')" ]; [ ! -e left -a ! -e notes ]
    mkdir notes; echo x > left; echo x > notes/x; echo x > node_modules/cache; echo x > .env; echo x > src/lib.txt
    git switch -q -C stray`,
  );
  box.settings({ checkCommand: 'check' });
  const linesOf = (file: string) => box.read(join(box.home, file)).trim().split('\n');

  await box.run('merge', 'a', 'b', 'deps', '--each');
  await box.run('sweep');
  await box.run('server', 'stop');
  await box.run('merge', 'c');
  expect(linesOf('log')).toEqual(['install', 'check', 'check', 'install', 'check', 'check']);
  expect(new Set(linesOf('places')).size).toBe(1);
  expect([box.read('.env'), (await box.sessions()).length]).toEqual(['secret\n', 1]);

  rmSync(join(linesOf('places')[0], '.git'));
  await box.run('merge', 'd');
  expect(box.git('worktree', 'list').split('\n')).toHaveLength(2);
  expect(box.git('status', '--porcelain')).toBe('');

  expect(await box.run('sweep')).toMatch(/^removed +\.check-\w+ .*nothing left to merge\n$/);
  expectNoWorktrees(box);
});

test('a long check holds nothing up, outlives its client, and runs again if the target moves', async ({ box }) => {
  await withFiles(box, 'slow', 'doomed');
  box.settings({ checkCommand: `${WAIT}; git log --format=%s > "$HOME/checked"` });
  const client = startMerge(box, 'slow', 'doomed');
  await waiting(box);
  client.kill('SIGKILL');

  await box.ran('newcomer', 'true');
  await box.run('discard', 'doomed', '--yes');
  expect(await box.run('queue')).toMatch(/^slow +checking\ndoomed +checking\n$/);
  box.commit('Meanwhile');
  letGo(box);

  await eventually(() => expect(box.read('.git/spinney/server.log')).toMatch(/merged slow[\s\S]*leaving: idle/));
  expect(box.read(join(box.home, 'checked'))).toContain('Meanwhile');
  expect([box.has('slow.txt'), box.has('doomed.txt')]).toEqual([true, false]);
  const { code, stdout } = await box.attempt(['queue', '--wait']);
  expect([code, stdout.split('\n').at(-2)]).toEqual([1, '1 merged, 1 set aside: doomed (refused).']);
});

test('an edit that is in the way is reported before the check, and a name given twice lands once', async ({ box }) => {
  await withFiles(box, 'a', 'b');
  box.write('a.txt', 'mine\n');
  box.settings({ checkCommand: 'echo ran >> "$HOME/log"' });
  const { merged, failed } = JSON.parse((await box.attempt(['merge', 'a', 'b', 'b', '--json'])).stdout);
  expect(failed).toMatchObject([{ error: { code: 'target-blocked' } }, { error: { code: 'unknown-session' } }]);
  expect([merged.length, box.read(join(box.home, 'log'))]).toEqual([1, 'ran\n']);
});

const ENDINGS = {
  'a cancel': (box) => box.run('queue', '--cancel'),
  'Ctrl+C': (_, client) => client.kill('SIGINT'),
  'a stop of the server': (box) => box.run('server', 'stop'),
  'the death of the server': async (box) => process.kill((await box.json('server', 'status')).pid, 'SIGKILL'),
};

test.for(Object.entries(ENDINGS))("%s ends the check's processes, and nothing lands", async ([, end], { box }) => {
  await withFiles(box, 'a', 'b');
  box.script('deep', WAIT);
  box.settings({ checkCommand: 'deep & wait' });
  const before = stateOf(box);
  const client = startMerge(box, 'a', 'b');
  const exited = once(client, 'exit');
  const pid = await waiting(box);

  await end(box, client);

  expect(await exited).toEqual([1, null]);
  expect((await box.json('queue')).items).toMatchObject([{ state: 'cancelled' }, { state: 'cancelled' }]);
  expect([isRunning(pid), stateOf(box)]).toEqual([false, before]);
});
