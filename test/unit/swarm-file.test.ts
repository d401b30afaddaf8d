import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSwarmFile } from '../../src/server/tasks/swarm/swarm-file.ts';
import { CHECKOUT } from '../support/sandbox.ts';

const mistakesIn = (text: string) => readSwarmFile(text).mistakes.map(({ line, text }) => `${line}: ${text}`);

function tasksIn(text: string) {
  expect(mistakesIn(text)).toEqual([]);
  return readSwarmFile(text).entries.map(({ task }) => task);
}

const YAML = `tasks:
  - name: last
    needs: 007
    timeout: 1.5m
    command: |
      echo "# kept"
      true
  - {name: 007, agent: claude, prompt: no, isolation: none, from: null, timeout: 20}
`;
const JSON_TEXT = JSON.stringify(
  {
    tasks: [
      { name: 'last', needs: ['007'], timeout: 90, command: 'echo "# kept"\ntrue\n' },
      { name: '007', agent: 'claude', prompt: 'no', isolation: 'none', from: null, timeout: '20s' },
    ],
  },
  null,
  '\t',
);

test.for(
  Object.entries({
    yaml: YAML,
    'CRLF and a byte-order mark': `\ufeff${YAML.replaceAll('\n', '\r\n')}`,
    comments: `# Tonight\n---\n${YAML.replace('needs: 007', 'needs: 007 # the spy')}`,
    'a bare list': YAML.replace('tasks:\n', ''),
    json: JSON_TEXT,
    'json with comments': `// Tonight\r\n${JSON_TEXT.replace('"last",', '"last", /* it: is */').replace('"20s"', '"20s",')}`,
  }),
)('reads the same tasks from %s, each after those that it needs', ([, text]) => {
  expect(tasksIn(text)).toEqual([
    { name: '007', agent: 'claude', prompt: 'no', plain: true, timeoutSeconds: 20, needs: [] },
    { name: 'last', command: ['/bin/sh', '-c', 'echo "# kept"\ntrue\n'], timeoutSeconds: 90, needs: ['007'] },
  ]);
});

test('tasks can share keys through an anchor', () => {
  const tasks = tasksIn('tasks:\n- &base {name: a, prompt: Go, timeout: 2h}\n- {<<: *base, name: b}');
  expect(tasks[1]).toEqual({ name: 'b', prompt: 'Go', timeoutSeconds: 7200, needs: [] });
});

test('every mistake is found at once, on its own line', () => {
  const text = `jobs: 3
tasks:
  - name: a
    comand: make
  - name: A
    command: make
    prompt: Make
    timeout: soon
  - name: no spaces
    command: [make]
    isolation: none
    from: main
  - command: make
    isolation: docker
    timeout: 0
  - name: x
    command: make
    needs:
      - y
      - aa
  - name: y
    command: make
    needs: [x]
  - make`;
  const expected = [
    '1: Unknown key "jobs"',
    '3: This task needs a "prompt" or a "command"',
    '4: Unknown key "comand". The nearest is "command"',
    '5: An earlier task is called "A"',
    '7: "prompt" and "command" both',
    '8: "soon" is not a time-out',
    '9: "no spaces" cannot name a session',
    '10: "command" must be some text',
    '12: "from" needs a worktree',
    '13: This task has no "name"',
    '14: "isolation" must be',
    '15: "0" is not a time-out',
    '20: There is no task "aa". The nearest is "a"',
    '23: These wait for each other: y → x → y',
    '24: A task must have keys',
  ];
  const found = mistakesIn(text).sort((one, other) => Number.parseInt(one, 10) - Number.parseInt(other, 10));
  expect(found).toEqual(expected.map((start) => expect.stringContaining(start)));
  expect(mistakesIn(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(mistakesIn(text));
});

test.for([
  ['', '1: "tasks" must be a list'],
  ['tasks:\n- name: a\n  prompt: Fix this: now', '3: Nested mappings'],
  ['tasks:\n- name: a\n  name: b', '3: Map keys must be unique'],
  ['tasks:\n- name: a\n  command: ! grep TODO x', '3: Put text that starts with "!" in quotes'],
  ['tasks:\n- name: a\n  command: *.sh', '3: There is no anchor'],
  ['tasks:\n- {name: a, command: x, needs: a}', '2: These wait for each other: a → a'],
  ['[\n{"name": "a",\n"command": "\\u0000"}]', '3: "command" must not contain a NUL'],
])('refuses %j', ([text, mistake]) => {
  expect(mistakesIn(text)[0]).toContain(mistake);
});

test('the example for agents is in order', () => {
  const tasks = tasksIn(readFileSync(join(CHECKOUT, 'examples/swarm/agents.yaml'), 'utf8'));
  expect(tasks.map(({ name }) => name)).toEqual(['api', 'pdf', 'download', 'tests', 'risks']);
});

test('a no-break space that spoils a file is named', () => {
  expect(mistakesIn('tasks:\n\u00a0 - {name: a, command: make}\n')[0]).toBe(
    '2: It holds a no-break space (U+00A0). Replace it with an ordinary space.',
  );
});

test('a no-break space within a prompt is no mistake', () => {
  expect(tasksIn('- {name: a, prompt: 10\u00a0kg}')).toMatchObject([{ prompt: '10\u00a0kg' }]);
});

test('a task with a prompt may name a model', () => {
  expect(tasksIn('- {name: a, prompt: Go, model: 4.10}')).toMatchObject([{ model: '4.10' }]);
});

test.for([
  ['prompt: Go, model: --yolo', 'must be the name of a model'],
  ['command: ls, model: opus', '"model" and "command"'],
])('a model is refused in "%s"', ([keys, why]) => {
  expect(mistakesIn(`- {name: a, ${keys}}`)).toEqual([expect.stringContaining(why)]);
});
