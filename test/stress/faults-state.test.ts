import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { StateFile } from '../../src/base/state-file.ts';
import { stopServer } from '../../src/client/project-server.ts';
import { sessionsFormat } from '../../src/server/sessions/records.ts';
import { eventually } from '../support/eventually.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { bystander, noticesOf, reach, serverOf } from './faults-support.ts';
import { isFull, seed } from './plan.ts';

const [noise] = fc.sample(fc.uint8Array({ minLength: 200 }), { seed, numRuns: 1 });

const DAMAGES: ((text: string) => Buffer)[] = [
  (text) => Buffer.from(text.slice(0, 1 + (seed % (text.length - 2)))),
  () => Buffer.alloc(0),
  (text) => Buffer.alloc(text.length),
  () => Buffer.from(noise),
  (text) => Buffer.from(`<<<<<<< HEAD\n${text}`),
  () => Buffer.from('null'),
  () => Buffer.from('[1]'),
];

function setAsideIn(folder: string, file: string): Buffer[] {
  const names = readdirSync(folder).filter((name) => name.startsWith(`${file}.damaged-`));
  return names.sort().map((name) => readFileSync(join(folder, name)));
}

test(`a state file is set aside whenever and however it is damaged (seed ${seed})`, async () => {
  const top = mkdtempSync(join(tmpdir(), 'spy-'));
  onTestFinished(() => rmSync(top, { recursive: true }));
  for (const damage of [...DAMAGES, () => Buffer.from('{"version": 1, "sessions": [{"id": 7}]}')]) {
    for (const isOpen of [false, true]) {
      const folder = mkdtempSync(join(top, 'state-'));
      const path = join(folder, 'state');
      const first = await StateFile.open(path, sessionsFormat);
      first.data.layout = { kept: true };
      await first.save();
      const damaged = damage(readFileSync(path, 'utf8'));
      writeFileSync(path, damaged);
      await (isOpen ? first : await StateFile.open(path, sessionsFormat)).save();
      expect(setAsideIn(folder, 'state')).toEqual([damaged]);
      expect(JSON.parse(readFileSync(path, 'utf8')).layout).toEqual(isOpen ? { kept: true } : {});
    }
  }
  mkdirSync(join(top, 'folder'));
  await (await StateFile.open(join(top, 'folder'), sessionsFormat)).save();
  expect(readdirSync(top).filter((name) => name.startsWith('folder'))).toHaveLength(2);
});

const rounds = DAMAGES.slice(0, isFull ? undefined : 1).map((_, round) => round);

test.for(rounds)(`damaged state is rebuilt, and the user is told (seed ${seed}, round %i)`, async (round, { box }) => {
  const state = join(box.repo, '.git/spinney');
  let turn = seed + round;
  const spoil = (file: string): Buffer => {
    const path = join(state, file);
    const damaged = DAMAGES[turn++ % DAMAGES.length](box.has(path) ? box.read(path) : '{"version": 1}');
    box.write(path, damaged);
    return damaged;
  };
  let client = await reach(box);
  const expectUnharmed = await bystander(client);
  const discardWithWork = async (name: string): Promise<void> => {
    await client.call('new', { name, command: ['cat'] });
    box.write(box.in(name, 'work.txt'), name);
    await client.call('discard', { session: name, confirmed: true });
  };

  // A running server knows all that they held.
  let notices = noticesOf(client);
  const early = { 'sessions.json': spoil('sessions.json'), 'worktrees.json': spoil('worktrees.json') };
  await discardWithWork('trashed');
  for (const [file, damaged] of Object.entries(early)) {
    expect(setAsideIn(state, file)).toEqual([damaged]);
    expect(notices.join()).toContain(`${file} was damaged, and has been rebuilt. Nothing was lost.`);
  }
  await expectUnharmed();
  await stopServer(await serverOf(box));

  const files = ['sessions', 'worktrees', 'queue', 'races', 'scratch', 'comments', 'trust'].map(
    (name) => `${name}.json`,
  );
  const late = files.map(spoil);
  for (const cache of ['terminal.json', ...readdirSync(join(state, 'screens')).map((name) => `screens/${name}`)])
    spoil(cache);
  const { stdout, stderr } = await box.attempt(['ls', '--json']);
  expect(JSON.parse(stdout).sessions).toMatchObject([
    { name: 'bystander', state: 'stopped', dirty: true, target: 'main' },
  ]);
  expect(stderr).toMatch(/^spinney: warning: .*Each worktree is kept/m);

  // Some files are read only when they are needed.
  client = await reach(box);
  notices = noticesOf(client);
  await client.call('comments', { session: 'bystander' });
  box.write('.spinney/project.json', '{"setupCommand": "true"}');
  await client.call('trust', {});
  for (const [index, file] of files.entries()) {
    expect(setAsideIn(state, file).at(-1)).toEqual(late[index]);
    expect([stderr, ...notices].join().split(`${file} was damaged`)).toHaveLength(2);
  }
  await client.call('undo', { merge: 'leave' });
  expect(box.read(box.in('trashed', 'work.txt'))).toBe('trashed');

  // Without its state folder, no client could find the server.
  const { pid } = await serverOf(box);
  renameSync(state, join(box.folder, 'deleted'));
  await eventually(async () => expect((await serverOf(box)).pid).toBe(pid));
  await eventually(() => expect(JSON.parse(box.read(join(state, 'sessions.json'))).sessions).toHaveLength(2));
  expect(JSON.parse(box.read(join(state, 'worktrees.json'))).worktrees).toHaveLength(2);
});

test('a moved repository says what to do, and doing it brings every worktree back', async ({ box }) => {
  box.settings({ envFiles: 'link' });
  box.write('.env', 'SHARED=1');
  let client = await reach(box);
  const expectUnharmed = await bystander(client);
  await client.call('new', { name: 'trashed', command: ['cat'] });
  await eventually(() => box.read(box.in('trashed', '.env')));
  box.write(box.in('trashed', 'other.txt'), 'other');
  await client.call('discard', { session: 'trashed', confirmed: true });
  const onlooker = await reach(box);
  const notices = noticesOf(onlooker);

  const moved = join(box.folder, 'moved');
  box.projects.push(moved);
  renameSync(box.repo, moved);
  await onlooker.call('attach', {});
  await eventually(() => expect(notices.join()).toContain('was moved while its server was running'));
  onlooker.close();
  expectRefusal(
    await box.attempt(['ls'], { cwd: moved }),
    'was moved while its server was running',
    'spinney server stop',
  );
  await expectUnharmed();
  renameSync(moved, box.repo);
  expect((await client.call('list', {})).sessions).toMatchObject([{ state: 'running', dirty: true }]);

  // What comes to stand in its place is not the server's to change.
  renameSync(box.repo, moved);
  mkdirSync(join(box.repo, '.git/spinney'), { recursive: true });
  await expect(client.call('discard', { session: 'bystander', confirmed: true })).rejects.toMatchObject({
    code: 'moved',
  });
  await stopServer(await serverOf(box, moved));
  expect(readdirSync(join(box.repo, '.git/spinney')).filter((file) => file !== 'server.log')).toEqual([]);
  rmSync(box.repo, { recursive: true });

  box.write(join(moved, '.git/worktrees/bystander/spinney.json'), '{"version": 1, "work');
  client = await reach(box, moved);
  await client.call('undo', { merge: 'leave' });
  for (const name of ['bystander', 'trashed']) {
    expect(box.read(join(moved, '.spinney/worktrees', name, '.env'))).toBe('SHARED=1');
    expect(await client.call('merge', { session: name })).toMatchObject({ kept: null });
  }
  expect([box.read(join(moved, 'work.txt')), box.read(join(moved, 'other.txt'))]).toEqual(['kept\n', 'other']);
  expect(box.has(box.repo)).toBe(false);
  renameSync(moved, box.repo);
  box.projects.pop();
});
