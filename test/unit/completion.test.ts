import { expect, test } from 'vitest';
import { COMMAND_GROUPS } from '../../src/cli/commands/index.ts';
import { expectationAt } from '../../src/cli/completion/complete.ts';
import { SHELLS } from '../../src/cli/completion/shells.ts';
import { commandTree } from '../../src/cli/program.ts';

const root = commandTree();
const at = (line: string) => expectationAt(root, line.split(' '));
const wanted = (line: string) => {
  const { wants } = at(line);
  return Array.isArray(wants) ? wants.map(({ word }) => word) : wants;
};

test.each([
  ['stop ', 'sessions'],
  ['stop one ', []],
  ['merge one --keep two ', 'sessions'],
  ['merge -m stop ', 'sessions'],
  ['rename one ', []],
  ['send -- ', 'sessions'],
  ['new ', []],
  ['new --in ', 'sessions'],
  ['new --prompt --', []],
  ['new --from=ma', 'refs'],
  ['new x -- cat -', 'files'],
  ['run --name ', []],
  ['race --agent ', 'agents'],
  ['merge --into ', 'branches'],
  ['merge --strategy ', ['merge', 'squash', 'rebase']],
  ['server ', ['status', 'restart', 'stop']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['host rm ', 'hosts'],
  ['host add ', []],
  ['swarm ', 'files'],
  ['rewind ', 'sessions'],
  ['restore ', 'sessions'],
  ['diff one --turn ', ['last']],
  ['-w ', 'sessions'],
  ['-w --agent ', 'agents'],
  ['-C ', 'folders'],
  ['frobnicate ', []],
])('after "%s" come %j', (line, expected) => {
  expect(wanted(line)).toEqual(expected);
});

test('every command, option and built-in agent is offered', () => {
  for (const { usage, options = [] } of Object.values(COMMAND_GROUPS).flat()) {
    const [name] = usage.split(' ');
    for (const line of ['', 'help ', '-C stop ']) expect(wanted(line)).toContain(name);
    const flags = options.map(({ long, short }) => long ?? short);
    expect(wanted(`${name} -`)).toEqual(expect.arrayContaining([...flags, '-C', '--json', '--help']));
  }
});

test.each(['-C there stop ', 'stop -C there ', 'stop -Cthere ', '-C here stop -C there '])(
  '"%s" names the project',
  (line) => {
    expect(at(line)).toMatchObject({ folder: 'there', wants: 'sessions' });
  },
);

test("bash's line is unquoted, and what it inserts is quoted", () => {
  const bash = SHELLS.get('bash');
  expect(bash.wordsIn([String.raw`spinney -C "a \"b"/'c d'\ e  stop `])).toEqual(['-C', 'a "b/c d e', 'stop', '']);
  const candidates = ['a$(b)', 'a;é', 'z'].map((word) => ({ word: `--from=${word}` }));
  expect(bash.linesFor(candidates, ['spinney new --from=a', 'a'])).toEqual(['a\\$\\(b\\)', 'a\\;é']);
  expect(bash.linesFor(candidates, ['spinney new --from="a', 'a'])).toEqual(['a;é']);
});
