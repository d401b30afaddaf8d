import { expect, onTestFinished } from 'vitest';
import { Git } from '../../src/git/git.ts';
import { ShellPool } from '../../src/git/shell-pool.ts';
import { eventually } from '../support/eventually.ts';
import { isRunning, test } from '../support/scenario.ts';

const AWKWARD = ['$(touch made)', '`touch made`', "'; touch made; '", ' a\\n\\c\\0 ', '%s', '*', '--', '', '日本'];

function opened(env) {
  const shellPool = new ShellPool(env);
  shellPool.open();
  onTestFinished(() => shellPool.close());
  return shellPool;
}

test('arguments, variables and input reach git as they are, and its answers are those of a plain start', async ({
  box,
}) => {
  const shellPool = opened(box.env);
  const expectSame = async (args: string[], input?: string, variables = {}) => {
    const plain = await Git.around(box.repo, box.env).with(variables).attempt(args, { input });
    const env = { ...box.env, ...variables };
    const spawned = await shellPool.run({ args: ['-C', box.repo, ...args], env, input });
    expect(spawned).toEqual({ ...plain, stderr: plain.stderr.trimEnd() });
    return spawned;
  };
  for (const text of AWKWARD) {
    await expectSame(['rev-parse', '--sq-quote', text, 'last']);
    await expectSame(['hash-object', '--stdin'], `${text}\0${text}\n\r\x011\n`);
    const { stdout } = await expectSame(['--config-env=a.b=VALUE', 'config', 'a.b'], undefined, { VALUE: text });
    expect(stdout).toBe(`${text}\n`);
  }
  expect(box.has('made')).toBe(false);
  expect(await expectSame(['config', 'no.such'])).toMatchObject({ exitCode: 1 });
  expect(await expectSame(['cat-file', '-p', 'nothing'])).toMatchObject({
    exitCode: 128,
    stderr: expect.stringContaining('fatal'),
  });
  box.write('large.txt', 'é\0\n'.repeat(300_000));
  box.commit('Large');
  expect((await expectSame(['show', 'HEAD:large.txt'])).stdout).toHaveLength(900_000);
});

test('what a line cannot carry, and whatever a shell fails at, is run in the usual way', async ({ box }) => {
  const [git, shellPool] = Git.around(box.repo, box.env).withShellPool();
  shellPool.open();
  expect(await git.run(['rev-parse', '--sq-quote', 'two\nlines'])).toBe(" 'two\nlines'");
  const answers = await Promise.all([...'abcdefgh'].map((word) => git.run(['rev-parse', '--sq-quote', word])));
  expect(answers.join('')).toBe(" 'a' 'b' 'c' 'd' 'e' 'f' 'g' 'h'");
  await expect(git.with({ PATH: '/nowhere' }).run(['version'])).rejects.toMatchObject({ code: 'no-git' });
  shellPool.close();
});

test('a shell that dies is replaced, and all leave when it closes', async ({ box }) => {
  box.write('../stand-in/git', `#!/bin/sh\n[ "$1" = die ] && [ $PPID -ge 2 ] && kill -9 $PPID\necho $PPID\n`, 0o755);
  const env = { PATH: `${box.repo}/../stand-in` };
  const shellPool = opened(env);
  const shell = async () => Number((await shellPool.run({ args: ['live'], env })).stdout);
  const first = await shell();
  expect(await shell()).toBe(first);
  expect(await shellPool.run({ args: ['die'], env })).toBeUndefined();
  const second = await shell();
  expect([second === first, isRunning(second)]).toEqual([false, true]);
  shellPool.close();
  await eventually(() => expect(isRunning(second)).toBe(false));
  expect(await shellPool.run({ args: ['live'], env })).toBeUndefined();
});
