import { expect } from 'vitest';
import { checkMachine, type Machine } from '../../src/server/project/machine-checks.ts';
import { placeOf, SPINNEY } from '../support/sandbox.ts';
import { need, test } from '../support/scenario.ts';

/** `answers` are by file or program. */
async function checksFailedOn(answers: Record<string, string>, others: Partial<Machine> = {}): Promise<string[]> {
  const answer = async (name: string) => answers[name];
  const machine: Machine = { platform: 'linux', env: {}, user: () => 'ada', read: answer, ask: answer, ...others };
  return (await checkMachine(machine)).map(({ check }) => check);
}

test.for([
  ['3900', ['ptys']],
  ['40', []],
])('with %s of 4096 ptys in use, the findings are %j', async ([used, found]) => {
  const answers = { '/proc/sys/kernel/pty/nr': `${used}\n`, '/proc/sys/kernel/pty/max': '4096\n' };
  expect(await checksFailedOn(answers)).toEqual(found);
});

const IN_LOGIN = '0::/user.slice/user-1000.slice/session-3.scope\n';
const IN_OWN_SCOPE = '0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-r1.scope\n';

test.for([
  ['kills at logout', IN_LOGIN, 'b true\nas 0\nas 0\n', ['logout']],
  ['kills no one', IN_LOGIN, 'b false\nas 0\nas 0\n', []],
  ['kills only this user', IN_LOGIN, 'b false\nas 1 "ada"\nas 0\n', ['logout']],
  ['kills only another', IN_LOGIN, 'b true\nas 1 "bob"\nas 0\n', []],
  ['excludes this user', IN_LOGIN, 'b true\nas 0\nas 1 "ada"\n', []],
  ['did not start the server', IN_OWN_SCOPE, 'b true\nas 0\nas 0\n', []],
] as const)('what is found of a logind that %s', async ([, cgroup, busctl, found]) => {
  expect(await checksFailedOn({ '/proc/self/cgroup': cgroup, busctl })).toEqual(found);
});

test.for([
  ['over ssh', { SSH_CONNECTION: '::1 1 ::1 22' }, {}, ['keychain']],
  ['over ssh and unlocked since', { SSH_CONNECTION: '::1 1 ::1 22' }, { '/usr/bin/security': '' }, []],
  ['at the desktop', {}, {}, []],
] as const)('what is found of a server on macOS that was started %s', async ([, env, answers, found]) => {
  expect(await checksFailedOn(answers, { platform: 'darwin', env })).toEqual(found);
});

test.skipIf(process.platform !== 'linux')(
  'a session that finds no pty says how to get one',
  async ({ box, skip, terminal }) => {
    need(box, 'mount', skip);
    need(box, 'unshare', skip);
    const onePty =
      'mount -t devpts -o newinstance,max=1,ptmxmode=666 devpts /dev/pts && mount --bind /dev/pts/ptmx /dev/ptmx';
    const script = `${onePty} && node "$0" new one -- cat; node "$0" new two -- cat`;
    const shell = terminal([placeOf('unshare'), '--map-root-user', '--mount', 'sh', '-c', script, SPINNEY]);
    await shell.sees('run out of ptys', 'sysctl -w kernel.pty.max');
    expect(await shell.exited).toMatchObject({ exitCode: 1 });
    expect(box.has(box.in('two'))).toBe(false);
  },
);
