import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readlinkSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, type TestContext } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { type Result, type Sandbox, SPINNEY } from '../support/sandbox.ts';
import { expectRefusal, isRunning, need, test } from '../support/scenario.ts';

const OWN_PROC = ['--proc', '/proc'];
const ownTmp = (box: Sandbox) => ['--perms', '0700', '--tmpfs', join(box.folder, `spinney-${process.getuid()}`)];
const container = (box: Sandbox) => [...OWN_PROC, ...ownTmp(box)];

/** What bubblewrap is told, beside the new PID namespace. From these the socket is in sight. */
const OPEN: Record<string, (box: Sandbox) => string[]> = {
  'its own /proc': () => OWN_PROC,
  "the outer namespace's /proc": () => [],
  'no /proc': () => ['--tmpfs', '/proc'],
  'a read-only repository': (box) => [...OWN_PROC, '--ro-bind', box.repo, box.repo],
};

function bwrapArgs(options: string[], script: string, ...args: string[]): string[] {
  const spinney = 'spinney() { node "$0" "$@"; }';
  return ['--unshare-user', '--unshare-pid', '--die-with-parent', '--dev-bind', '/', '/', ...options].concat([
    'sh',
    '-c',
    `${spinney}; ${script}`,
    SPINNEY,
    ...args,
  ]);
}

function inside(box: Sandbox, options: string[], script: string, ...args: string[]): Promise<Result> {
  return new Promise((done) => {
    execFile('bwrap', bwrapArgs(options, script, ...args), { cwd: box.repo, env: box.env }, (error, stdout, stderr) =>
      done({ code: error ? Number(error.code) : 0, stdout, stderr }),
    );
  });
}

async function withServer(box: Sandbox, skip: TestContext['skip']) {
  need(box, 'bwrap', skip);
  const session = await box.idle('busy');
  const server = await box.json('server', 'status');
  const expectUndisturbed = async (): Promise<void> => {
    expect(await box.sessions()).toMatchObject([{ pid: session.pid, state: 'running', locked: true }]);
    expect(box.read('.git/spinney/server.log').match(/starting as process/g)).toHaveLength(1);
  };
  return { server, expectUndisturbed };
}

function rewriteClaim(box: Sandbox, changes: object): void {
  const path = join(box.repo, '.git/spinney/server/1');
  const claim = JSON.parse(readlinkSync(path));
  rmSync(path);
  symlinkSync(JSON.stringify({ ...claim, ...changes }), path);
}

/** A container with a server and a session in it. Returns what kills it. */
async function startContainer(box: Sandbox): Promise<() => Promise<void>> {
  const args = bwrapArgs(container(box), 'spinney new inner -- cat && exec cat');
  const child = spawn('bwrap', args, { cwd: box.repo, env: box.env });
  const stop = async (): Promise<void> => {
    child.kill('SIGKILL');
    await eventually(async () => expect(await box.json('server', 'status')).toMatchObject({ running: false }));
  };
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'readable');
  expect(`${child.stdout.read()}`).toContain('inner');
  return stop;
}

describe.runIf(process.platform === 'linux')('from another PID namespace', () => {
  test.for(Object.keys(OPEN))('with %s, a command uses the running server', async (kind, { box, skip }) => {
    const { expectUndisturbed } = await withServer(box, skip);
    const { stdout } = await inside(box, OPEN[kind](box), 'spinney sweep >&2 && spinney ls');
    expect(stdout).toMatch(/busy +running/);
    await expectUndisturbed();
  });

  test('with no sight of the socket, even a suspended server is left alone', async ({ box, skip }) => {
    const { server, expectUndisturbed } = await withServer(box, skip);
    process.kill(server.pid, 'SIGSTOP');
    utimesSync(join(box.repo, '.git/spinney/running.json'), 0, 0);
    const result = await inside(box, container(box), 'spinney sweep');
    process.kill(server.pid, 'SIGCONT');
    expectRefusal(result, 'out of reach', 'where that server was started');
    await expectUndisturbed();
  });

  test('with the repository under another name, a command says where to run it', async ({ box, skip }) => {
    const { expectUndisturbed } = await withServer(box, skip);
    const mount = join(box.folder, 'mount');
    mkdirSync(mount);
    const options = [...OWN_PROC, '--bind', box.repo, mount, '--tmpfs', box.repo, '--chdir', mount];
    expectRefusal(await inside(box, options, 'spinney sweep'), 'out of reach', box.repo);
    await expectUndisturbed();
  });

  test('server stop asks the server to leave', async ({ box, skip }) => {
    const { server } = await withServer(box, skip);
    expect(await inside(box, [], 'spinney server stop')).toMatchObject({ code: 0, stderr: '' });
    await eventually(() => expect(isRunning(server.pid)).toBe(false));
  });

  test("no signal goes to the process that has the server's id there", async ({ box, skip }) => {
    const { server, expectUndisturbed } = await withServer(box, skip);
    // The outer /proc shows the server under that id, and the socket is missing, which calls for SIGUSR2.
    const script = `echo $(($1 - 1)) > /proc/sys/kernel/ns_last_pid; sleep 600 &
      spinney server stop; kill -0 $1 && echo "$! lives"`;
    const options = [...ownTmp(box), '--uid', '0', '--cap-add', 'ALL'];
    expect((await inside(box, options, script, `${server.pid}`)).stdout).toBe(`${server.pid} lives\n`);
    await expectUndisturbed();
  });

  test("a container's server is left alone from outside", async ({ box, skip }) => {
    need(box, 'bwrap', skip);
    const stop = await startContainer(box);
    const result = await box.attempt(['sweep']);
    await stop();
    expectRefusal(result, 'out of reach', 'where that server was started');
    expect(box.has(box.in('inner'))).toBe(true);
  });

  test('a restarted container replaces its server', async ({ box, skip }) => {
    need(box, 'bwrap', skip);
    await (await startContainer(box))();
    expect((await inside(box, container(box), 'spinney ls')).stdout).toMatch(/inner +interrupted/);
  });

  test.for(["the outer namespace's /proc", 'no /proc'])(
    'with %s, no server is started',
    async (kind, { box, skip }) => {
      need(box, 'bwrap', skip);
      expectRefusal(await inside(box, OPEN[kind](box), 'spinney ls'), 'none can start', '/proc');
      expect(box.has('.git/spinney')).toBe(false);
    },
  );

  test('a server that holds no lock, as in the first release, is known by its heartbeat', async ({ box, skip }) => {
    await withServer(box, skip);
    rewriteClaim(box, { lock: undefined, pidNamespace: undefined });
    expect((await inside(box, container(box), 'spinney server status')).stdout).toContain('Running as process');
  });
});

test('a server that was lost in a reboot is replaced', async ({ box }) => {
  await box.idle('busy');
  const { socket } = await box.json('server', 'status');
  await box.cutPower();
  rmSync(dirname(socket), { recursive: true });
  rewriteClaim(box, {
    pid: process.pid,
    birth: 'earlier-boot/1',
    pidNamespace: 'earlier-boot/pid:[1]',
    lock: undefined,
  });
  utimesSync(join(box.repo, '.git/spinney/running.json'), 0, 0);
  expect((await box.json('ls')).sessions).toMatchObject([{ state: 'stopped' }]);
});

test.for(['SANDBOX_RUNTIME', 'CODEX_SANDBOX'])('no server is started where %s is set', async (name, { box }) => {
  expectRefusal(await box.attempt(['ls'], { env: { [name]: '1' } }), 'inside a sandbox', 'outside the sandbox');
  expect(box.has('.git/spinney')).toBe(false);
});
