import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, type TestContext } from 'vitest';
import { connectIfRunning } from '../../src/client/project-server.ts';
import { eventually } from '../support/eventually.ts';
import { CHECKOUT, type Sandbox } from '../support/sandbox.ts';
import { isRunning, need, test } from '../support/scenario.ts';

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const askingForLogin = () => serve((_, response) => response.writeHead(401, { 'www-authenticate': 'Basic' }).end());

function tool(path: string, skip: TestContext['skip']): string {
  const full = join(CHECKOUT, 'test/tools/node_modules', path);
  if (!existsSync(full) && !process.env.SPINNEY_TEST_REQUIRE_ALL) skip('npm ci --prefix test/tools has not been run');
  return full;
}

/** A project that names a yarn which Corepack has yet to fetch. */
async function useCorepack(box: Sandbox, skip: TestContext['skip']): Promise<void> {
  box.allow('yarn', tool('corepack/dist/yarn.js', skip));
  const archive = join(box.folder, 'yarn.tgz');
  execFileSync('tar', ['-czf', archive, '-C', tool('.', skip), 'yarn']);
  const registry = await serve(({ url }, response) => {
    const dist = { tarball: `${registry}/yarn/-/yarn-1.22.22.tgz` };
    response.end(url?.endsWith('.tgz') ? readFileSync(archive) : JSON.stringify({ dist }));
  });
  Object.assign(box.env, { COREPACK_NPM_REGISTRY: registry, COREPACK_INTEGRITY_KEYS: '0', YARN_REGISTRY: registry });
  box.write(join(box.home, '.yarnrc'), 'disable-self-update-check true\n');
  box.write('package.json', JSON.stringify({ private: true, packageManager: 'yarn@1.22.22' }));
  box.commit('Use yarn');
}

test("Corepack fetches a task's package manager unasked", async ({ box, skip }) => {
  await useCorepack(box, skip);
  expect(await box.run('run', '--', 'ls', '-A', 'node_modules')).toContain('.yarn-integrity');
});

test("Corepack fetches a pane's package manager unasked", async ({ box, skip }) => {
  await useCorepack(box, skip);
  await box.idle('a');
  await box.until('running', 'a');
  expect(box.has(box.in('a', 'node_modules/.yarn-integrity'))).toBe(true);
});

test("Corepack's question in a setupCommand calls for the user", async ({ box, skip }) => {
  await useCorepack(box, skip);
  box.settings({ install: false, setupCommand: 'yarn --version' });
  await box.idle('a');
  await box.until('needs-input', 'a');
  expect(await box.pane('a')).toContain('Do you want to continue?');
});

test('pnpm replaces a node_modules from another store unasked', async ({ box, skip }) => {
  box.allow('pnpm', tool('pnpm/bin/pnpm.cjs', skip));
  Object.assign(box.env, { npm_config_offline: 'true', npm_config_update_notifier: 'false' });
  box.write('package.json', JSON.stringify({ dependencies: { prices: 'file:prices' } }));
  box.write('prices/package.json', JSON.stringify({ name: 'prices', version: '1.0.0' }));
  box.write('.worktreeinclude', 'node_modules\n');
  execFileSync('pnpm', ['install', '--store-dir', join(box.folder, 'old-store')], { cwd: box.repo, env: box.env });
  box.commit('Use pnpm');
  expect(await box.run('run', '--', 'cat', 'node_modules/.modules.yaml')).not.toContain('old-store');
});

test.for([
  ['its input', 'printf "Name: "; read name'],
  ['the terminal itself', 'printf "Name: "; read name < /dev/tty'],
])("a task's setup that reads %s fails at once", async ([, setupCommand], { box }) => {
  box.settings({ setupCommand });
  expect((await box.attempt(['run', '--', 'env'])).stderr).toContain('stopped at');
});

test("git cannot ask for a login in a task's setup", async ({ box }) => {
  box.settings({ setupCommand: `git ls-remote ${await askingForLogin()}/lib.git` });
  expect((await box.attempt(['run', '--', 'env'])).stderr).toContain('could not read Username');
});

test("ssh cannot ask for a passphrase in a task's setup, even in a window", async ({ box, skip }) => {
  need(box, 'ssh-keygen', skip);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', 'secret', '-f', join(box.home, 'key')], { env: box.env });
  box.script('window', 'echo secret');
  Object.assign(box.env, { DISPLAY: ':77', SSH_ASKPASS: join(box.bin, 'window') });
  box.settings({ setupCommand: 'ssh-keygen -y -f "$HOME/key"' });
  expect((await box.attempt(['run', '--', 'env'])).stderr).toContain('incorrect passphrase');
});

test("stopping a task ends its setup's programs", async ({ box }) => {
  box.settings({ setupCommand: 'cd /; echo $$ > "$HOME/pid"; exec sleep 600' });
  const task = box.attempt(['run', '--name', 'a', '--', 'env']);
  const pid = await eventually(() => Number(/\d+/.exec(box.read(join(box.home, 'pid')))?.[0] ?? expect.fail()));
  await box.run('stop', 'a');
  await task;
  await eventually(() => expect(isRunning(pid)).toBe(false));
});

test("git's question in a pane calls for the user", async ({ box }) => {
  box.settings({ setupCommand: `git ls-remote ${await askingForLogin()}/lib.git` });
  await box.idle('a');
  await box.until('needs-input', 'a');
  expect(await box.pane('a')).toContain('Username for');
});

test('text for the program is not typed into a question that its setup then asks', async ({ box }) => {
  execFileSync('mkfifo', [join(box.home, 'go')]);
  box.settings({ setupCommand: 'cat "$HOME/go"; printf "Username: "; read name' });
  await box.idle('a');
  const client = await connectIfRunning(join(box.repo, '.git/spinney'), box.env);
  onTestFinished(() => client?.close());
  const sent = client?.call('send', { session: 'a', text: 'Fix the login', enter: true });
  const refused = expect(sent).rejects.toThrow('The setup of a is waiting for an answer');
  // Once a later call has its answer, the server has begun on the first.
  await client?.call('list', {});
  box.write(join(box.home, 'go'), '');
  await refused;
});

test('a pane is in setup again once its question is answered', async ({ box }) => {
  box.settings({ setupCommand: 'printf "Which database? "; read name; echo "$name" > db; exec sleep 600' });
  await box.idle('a');
  await box.until('needs-input', 'a');
  await box.run('send', 'a', 'test');
  await eventually(() => expect(box.read(box.in('a', 'db'))).toBe('test\n'));
  expect((await box.session('a'))?.state).toBe('setup');
});
