import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import type { SpinneyError } from '../../src/base/errors.ts';
import type { Client } from '../../src/client/client.ts';
import { stopServer } from '../../src/client/project-server.ts';
import { HAS_PROC } from '../../src/os/processes/process.ts';
import type { Method } from '../../src/protocol/api.ts';
import { eventually } from '../support/eventually.ts';
import { type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { test as base, need } from '../support/scenario.ts';
import { bystander, dial, greet, noticesOf, serverOf } from './faults-support.ts';
import { isFull, seed } from './plan.ts';

/** More than any of the operations takes, beside its copy of the store. */
const MOST_BLOCKS = 24;

/** A small disk in the repository's place, which only the processes of one mount namespace see there. */
class Disk {
  /** The way in for this process. */
  readonly repo: string;

  constructor(
    private readonly box: Sandbox,
    private readonly holder: number,
  ) {
    this.repo = `/proc/${holder}/root${box.repo}`;
  }

  run(...command: string[]) {
    const enter = ['--target', `${this.holder}`, '--user', '--mount', '--preserve-credentials'];
    return spawnSync('nsenter', [...enter, ...command], { env: this.box.env, encoding: 'utf8' });
  }

  git(...args: string[]): string {
    const { status, stdout, stderr } = this.run('git', '-C', this.box.repo, ...args);
    expect(status, stderr).toBe(0);
    return stdout.trimEnd();
  }

  spinney(...args: string[]) {
    return this.run('node', SPINNEY, '-C', this.box.repo, ...args);
  }

  read(path: string): string {
    return readFileSync(join(this.repo, path), 'utf8');
  }

  write(path: string, content: string | Buffer): void {
    writeFileSync(join(this.repo, path), content);
  }

  blocksOf(path: string): number {
    return Math.ceil(statSync(join(this.repo, path)).size / statfsSync(this.repo).bsize);
  }

  /** The server may be writing too, and then less is left. */
  fill(blocksLeft: number): void {
    const { bavail, bsize } = statfsSync(this.repo);
    try {
      this.write('.git/filler', Buffer.alloc((bavail - blocksLeft) * bsize));
    } catch (error) {
      expect(error.code).toBe('ENOSPC');
    }
  }

  free(): void {
    rmSync(join(this.repo, '.git/filler'));
  }
}

const test = base.extend<{ disk: Disk }>({
  disk: async ({ box, skip }, use) => {
    if (!HAS_PROC) skip('only Linux has mount namespaces');
    for (const program of ['unshare', 'nsenter', 'mount', 'cp']) need(box, program, skip);
    const script = 'mount -t tmpfs -o size=16m disk "$0" && cp -a . "$0" && echo mounted && exec cat';
    const args = ['--user', '--map-root-user', '--mount', 'sh', '-c', script, box.repo];
    const holder = spawn('unshare', args, { cwd: box.repo, env: box.env });
    const [said] = await Promise.race([once(holder.stdout, 'data'), once(holder.stderr, 'data')]);
    if (`${said}` !== 'mounted\n' && !process.env.SPINNEY_TEST_REQUIRE_ALL) skip(`${said}`);
    expect(`${said}`).toBe('mounted\n');
    const disk = new Disk(box, holder.pid);
    await use(disk);
    const server = await serverOf(box, disk.repo);
    if (server) await stopServer(server);
    const log = disk.read('.git/spinney/server.log');
    holder.stdin.end();
    expect(log).not.toMatch(/ (uncaught|unhandled|the terminal of \S+): /);
  },
});

test(`a disk that fills at any point loses nothing, and all goes on once there is room (seed ${seed})`, async ({
  box,
  disk,
}) => {
  disk.write('app.txt', "the user's own edit\n");
  expect(disk.spinney('new', 'plain', '--no-worktree', '--', 'cat').status).toBe(0);
  const connect = async (): Promise<Client> => greet(box, await dial(box, disk.repo));
  const client = await connect();
  const expectUnharmed = await bystander(client);
  const names = async (): Promise<string[]> => (await client.call('list', {})).sessions.map(({ name }) => name);
  const stored = (file: string) => JSON.parse(disk.read(`.git/spinney/${file}.json`));

  /** Makes a call with this little room, then frees the disk. Gives its failure, if it failed. */
  const withRoom = async (blocks: number, method: Method, params: object): Promise<SpinneyError | undefined> => {
    disk.fill(blocks && blocks - 2 + disk.blocksOf('.git/spinney/worktrees.json'));
    const command = await connect();
    const notices = noticesOf(command);
    const error = await command.call(method, params).then(
      () => undefined,
      (error) => error,
    );
    command.close();
    expect(notices.join()).toContain(`The disk that holds ${box.repo} is full`);
    if (error)
      expect(error.hint, `${method} with ${blocks}: ${error.message} ${error.details}`).toMatch(
        /^Free some disk space/,
      );
    expect([stored('sessions').version, stored('worktrees').version]).toEqual([1, 2]);
    disk.free();
    return error;
  };

  // With two blocks the journal is written, and nothing more.
  const amounts = isFull
    ? [...Array(MOST_BLOCKS).keys()]
    : [2, ...fc.sample(fc.nat(MOST_BLOCKS), { seed, numRuns: 1 })];
  for (const [round, blocks] of amounts.entries()) {
    const session = `round-${round}`;
    const work = { [`${session}.txt`]: 'new\n', 'src/lib.txt': `${session}\n`.repeat(1500) };
    const filesIn = (folder: string) =>
      Object.fromEntries(Object.keys(work).map((file) => [file, disk.read(`${folder}/${file}`)]));
    const worktree = `.spinney/worktrees/${session}`;

    const order = { name: session, command: ['cat'] };
    if (await withRoom(blocks, 'new', order)) await client.call('new', order);
    for (const [file, text] of Object.entries(work)) disk.write(`${worktree}/${file}`, text);
    rmSync(`${disk.repo}/${worktree}/round-${round - 1}.txt`, { force: true });

    await withRoom(blocks, 'discard', { session, confirmed: true });
    // One that had moved its files is finished first, and then there is nothing to discard.
    await client
      .call('discard', { session, confirmed: true })
      .catch(({ code }) => expect(code).toBe('unknown-session'));

    if ((await withRoom(blocks, 'undo', { merge: 'leave' }))?.hint.includes('try again'))
      await client.call('undo', { merge: 'leave' });
    await eventually(async () => expect(await names()).toContain(session));
    expect(filesIn(worktree)).toEqual(work);

    await withRoom(blocks, 'merge', { session });
    // Whatever takes the lock waits for what was half done to be settled.
    await client.call('sweep', { dryRun: true });
    if ((await names()).includes(session)) await client.call('merge', { session });
    expect(filesIn('.')).toEqual(work);
    expect(disk.git('status', '--porcelain', '--branch')).toBe('## main\n M app.txt');
    expect(await names()).toEqual(['plain', 'bystander']);
  }
  expect(disk.git('branch', '--format=%(refname:short)')).toBe('main\nworktree-bystander');
  // A save may be under way, with a temporary file of its own.
  await eventually(() =>
    expect(readdirSync(`${disk.repo}/.git`, { recursive: true }).join('\n')).not.toMatch(/\.lock$|\.json\.\d+$/m),
  );
  disk.git('fsck', '--no-dangling');

  // What has happened is not reported as a failure, and is saved later. The log has more to write than its last block holds.
  disk.fill(0);
  await expect(client.call('stop', { session: 'x'.repeat(7000) })).rejects.toMatchObject({ code: 'unknown-session' });
  expect(await client.call('stop', { session: 'plain' })).toMatchObject({ state: 'stopped' });
  expect(stored('sessions').sessions[0].state).toBe('running');
  await expectUnharmed();
  disk.free();
  // Room for a part of the file must not make that part the file.
  disk.fill(disk.blocksOf('.git/spinney/sessions.json'));
  await client.call('saveLayout', { layout: { unsent: 'x'.repeat(200_000) } });
  await client.call('rename', { session: 'plain', name: 'renamed' });
  expect(stored('sessions').version).toBe(1);
  disk.free();
  await eventually(() => expect(stored('sessions').sessions[0]).toMatchObject({ name: 'renamed', state: 'stopped' }));
  await eventually(() => expect(disk.read('.git/spinney/server.log')).toMatch(/all is well again\n$/));
  await expectUnharmed();
});

async function serverOn(box: Sandbox, disk: Disk): Promise<Client> {
  expect(disk.spinney('new', 'plain', '--no-worktree', '--', 'cat').status).toBe(0);
  return greet(box, await dial(box, disk.repo));
}

test('a start that fails leaves its name free, though the disk is too full to take it back at once', async ({
  box,
  disk,
}) => {
  const client = await serverOn(box, disk);
  // Each round makes the store longer, so that in one of them the rollback needs a block more than the creation did.
  for (let round = 0; round < 4; round++) {
    await client.call('new', { name: 'one', command: ['cat'] });
    await client.call('discard', { session: 'one', confirmed: true });
    for (let blocks = 13; blocks < 19; blocks++) {
      disk.fill(blocks + disk.blocksOf('.git/spinney/worktrees.json'));
      await expect(client.call('new', { name: 'one', command: ['./missing'] })).rejects.toThrow();
      disk.free();
      await client.call('sweep', { dryRun: true });
      expect(disk.git('branch', '--format=%(refname:short)')).toBe('main');
    }
  }
});

test('a branch that a full disk kept git from deleting goes once there is room', async ({ box, disk }) => {
  const client = await serverOn(box, disk);
  await client.call('new', { name: 'one', command: ['cat'] });
  // To delete a packed branch, git writes all of the others anew.
  const head = disk.git('rev-parse', 'HEAD');
  disk.write('.git/packed-refs', Array.from({ length: 5000 }, (_, n) => `${head} refs/tags/v${n}\n`).join(''));
  disk.git('pack-refs', '--all');

  disk.fill(MOST_BLOCKS);
  await client.call('discard', { session: 'one', confirmed: true }).catch(() => {});
  disk.free();
  await client.call('sweep', { dryRun: true });

  expect(disk.git('branch', '--format=%(refname:short)')).toBe('main');
});
