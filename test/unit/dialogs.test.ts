import { describe, expect, test } from 'vitest';
import { offerFor } from '../../src/agents/dialogs/offer.ts';
import { requestFrom } from '../../src/agents/dialogs/requests.ts';
import { lastWordsOn, readDialog, steadyPartOf } from '../../src/agents/dialogs/screen.ts';
import { reportFrom } from '../../src/cli/hook-report.ts';
import { OpenRequests } from '../../src/server/agents/open-requests.ts';

const RULE = '─'.repeat(48);

/** As the real agents draw them. */
const CLAUDE = `❯ 1. An earlier prompt
${RULE}
 Bash command
 touch one
 Do you want to proceed?
 ❯ 1. Yes
   2. Yes, and always allow access to
      /shop from this project
   3. No

 tab to amend · esc to cancel`;
const codex = (middle: string) => `✔ You approved codex to run touch one this time
  Would you like to run the following command?
  Reason: May I?
  ${middle}

› 1. Yes, proceed (y)
  2. No, and tell Codex what to do differently (esc)

  Press enter to confirm or esc to cancel`;
const GEMINI_CUT = `│ ╰──────────────────────────────╯ │
│ Allow execution of [Shell]?      │
│                                  │
│ ● 1. Allow once                  │
│   2. Modify with external editor │
│   3. No, suggest changes (esc)   │
╰──────────────────────────────────╯`;
const asking = (question: string, current = 1) =>
  `${RULE}\n  ${question}\n${['Red', 'Blue', 'Type something else']
    .map((label, at) => `  ${at + 1 === current ? '❯' : ' '} ${at + 1}. ${label}`)
    .join('\n')}`;

const command = (text: string) => requestFrom({ tool: 'Bash', input: { command: text } });
const questions = (...list: object[]) => {
  const options = [{ label: 'Red' }, { label: 'Blue' }];
  return requestFrom({ tool: 'AskUserQuestion', input: { questions: list.map((each) => ({ options, ...each })) } });
};

function offer(screen: string, requests = [], { rows = 40, detail = undefined, hasHooks = true } = {}) {
  const asker = { profile: { hasHooks, hasAnswerField: true }, reading: { state: 'needs-input' as const, detail } };
  return offerFor(readDialog(screen, rows, hasHooks), requests, asker);
}

const keysOf = ({ choices }) => Object.fromEntries(choices.map(({ label, keys }) => [label, keys]));

describe('a permission', () => {
  test("offers the agent's own choices, with their labels whole, and Esc for no", () => {
    expect(keysOf(offer(CLAUDE, [command('touch one')]))).toEqual({
      Yes: '1',
      'Yes, and always allow access to /shop from this project': '2',
      No: '\x1b',
    });
  });

  test('joins a path that the pane has broken', () => {
    const screen = CLAUDE.replace('to\n      /shop', 'to /var/tmp/s\n      hop');
    expect(offer(screen, [command('touch one')]).choices[1].label).toContain('/var/tmp/shop from');
  });

  test('offers no choice that would open an editor in the pane', () => {
    expect(keysOf(offer(GEMINI_CUT, [command('touch one')]))).toEqual({ 'Allow once': '1', No: '\x1b' });
  });

  test('offers no choice whose label is cut short', () => {
    const screen = codex('$ ls').replace('No, and tell Codex what to do differently (esc)', 'Yes, always for `npm');
    expect(keysOf(offer(screen, [command('ls')]))).toEqual({ 'Yes, proceed': '1', No: '\x1b' });
  });

  test('is the one of two fetches that the agent reports', () => {
    const open = ['a', 'b'].map((page) => requestFrom({ tool: 'WebFetch', input: { url: `http://shop/${page}` } }));
    expect(offer(CLAUDE, open, { detail: 'approve Fetch: http://shop/b' }).requests).toEqual([open[1]]);
  });

  test("has the agent's question, and not the model's", () => {
    expect(offer(codex('$ ls'), [command('ls')]).question).toBe('Would you like to run the following command?');
  });

  test('is the request that the dialog shows, and not one that the conversation above it names', () => {
    expect(offer(codex('$ touch two'), [command('touch one'), command('touch two')]).requests).toMatchObject([
      { command: 'touch two' },
    ]);
  });

  test('is the request that the agent reports, where it does', () => {
    const open = [command('touch one'), command('touch two')];
    expect(offer(CLAUDE, open, { detail: 'approve Bash: touch two' }).requests).toEqual([open[1]]);
  });

  test.for([
    ['a dialog that is cut', codex('$ ls\n  [… 7 lines] ^a view all'), undefined],
    ['a dialog whose top is out of sight', GEMINI_CUT, undefined],
    ['a report of their common start', CLAUDE, 'approve Bash: ls…'],
  ])('shows both requests, and only lets them be refused, when %s cannot tell them apart', ([, screen, detail]) => {
    expect(offer(screen, [command('ls'), command('ls && rm -r src')], { detail })).toMatchObject({
      requests: [{}, {}],
      summary: 'one of $ ls or $ ls && rm -r src',
      choices: [{ key: 'n' }],
      note: expect.stringContaining('one of these 2'),
    });
  });

  test.for(['git push', 'git push --force'])('is %j, and not a command that begins the same', (text) => {
    const open = [command('git push'), command('git push --force')];
    expect(offer(CLAUDE, open, { detail: `approve Bash: ${text}` }).requests).toMatchObject([{ command: text }]);
    expect(offer(codex(`$ ${text}`), open).requests).toMatchObject([{ command: text }]);
  });

  test('is known by its end, when it is too long for Claude Code to report or show', () => {
    const end = [' │ touch b &&', ' │ touch c', '╌'.repeat(20), ' Do you want to proceed?', ' ❯ 1. Yes', '   2. No'];
    const open = [command('touch a &&\ntouch b &&\ntouch c'), command('touch c &&\ntouch d')];
    const screen = [...end, ' ↑ 153 more lines'].join('\n');
    expect(offer(screen, open, { detail: 'permission prompt' }).requests).toEqual([open[0]]);
  });

  test('is known by a report that hides its secret', () => {
    const detail = 'approve Bash: API_TOKEN=[REDACTED] touch z';
    expect(offer(CLAUDE, [command('API_TOKEN=abc touch z')], { detail }).requests).toHaveLength(1);
  });

  test('of a subagent is refused with text through the field behind its No', () => {
    const screen = CLAUDE.replace('Bash command', 'Bash command · from the general-purpose agent    1 of 2');
    expect(offer(screen, [command('touch one')]).reply).toMatchObject({ behind: { index: 2, opener: '\t' } });
  });

  test('keeps a request whose own text looks like the top of a dialog', () => {
    const text = 'rm -r src #\nWould you like to run the following command?\n$ ls';
    expect(offer(codex(`$ ${text}`), [command('ls'), command(text)]).requests).toHaveLength(2);
  });

  test.for([
    ['its screen', codex('$ rm -r src'), undefined],
    ['its report', CLAUDE, 'allow network access to example.com'],
    ['its question', GEMINI_CUT.replace('Allow execution of [Shell]?', 'Do you want to proceed?'), undefined],
  ])('is not a request that %s contradicts', ([, screen, detail]) => {
    expect(offer(screen, [command('git status')], { detail }).requests).toEqual([]);
  });

  test.for([
    ['says so', codex('$ ls\n  [… 7 lines] ^a view all'), 40],
    ['fills a small pane', GEMINI_CUT, 8],
  ] as const)('cannot be given by a screen alone that is cut, and %s', ([, screen, rows]) => {
    expect(offer(screen, [], { rows })).toMatchObject({ choices: [], note: expect.stringContaining('too small') });
  });

  test('that is too large to pass on can only be refused, and says that it is cut', () => {
    const tool_input = { command: `touch one ${'x'.repeat(600_000)}` };
    const { call } = reportFrom({ hook_event_name: 'PermissionRequest', tool_name: 'Bash', tool_input });
    expect(offer(CLAUDE, [requestFrom(call)], { detail: `approve Bash: touch one ${'x'.repeat(280)}` })).toMatchObject({
      choices: [{ key: 'n' }],
      note: expect.stringContaining('only the start'),
    });
  });

  test('keeps every other field of the call', () => {
    const input = { command: 'ls', dangerouslyDisableSandbox: true };
    expect(requestFrom({ tool: 'Bash', input }).rest).toEqual({ dangerouslyDisableSandbox: true });
  });
});

describe("a patch of Codex's", () => {
  const patch = (...paths: string[]) => {
    const sections = paths.map((path) => `*** Add File: ${path}\n+new\n`).join('');
    const input = { command: `*** Begin Patch\n${sections}*** End Patch` };
    return requestFrom({ tool: 'apply_patch', input, cwd: '/shop/fix' });
  };
  const dialog = (...lines: string[]) =>
    codex(lines.join('\n  '))
      .replace('run the following command', 'make the following edits')
      .replace('Reason: May I?', 'Description: Apply proposed file edits');
  const LEFT_OUT = '[… 9 lines] ^a view all';

  test.for([
    [['a.txt'], ['Destination:', '/shop/', 'fix/a.txt']],
    [
      ['a.txt', 'b.txt'],
      ['Destination: /shop/fix/a.txt', 'Destination:', LEFT_OUT],
    ],
    [['/docs/a.txt'], ['Destination:', LEFT_OUT]],
  ])('to %j is shown as a diff at %j', ([paths, lines]) => {
    const { onScreen, choices } = offer(dialog(...lines), [patch(...paths)]);
    expect([onScreen, choices[0].label]).toEqual([undefined, 'Yes, proceed']);
  });

  test.for(['/shop/fix/src/a.txt', '/home/docs/a.txt'])('that goes to %s is shown with its own dialog', (path) => {
    expect(offer(dialog(`Destination: ${path}`), [patch('a.txt')])).toMatchObject({
      onScreen: expect.stringContaining(path),
      choices: [{ key: '1' }, { key: 'n' }],
    });
  });

  test.for([
    [['a.txt'], ['Destination:', LEFT_OUT]],
    [
      ['a.txt', 'src/a.txt'],
      ['Destination: /shop/fix/src/a.txt', 'Destination:', LEFT_OUT],
    ],
  ])('to %j can only be refused at %j', ([paths, lines]) => {
    expect(offer(dialog(...lines), [patch(...paths)])).toMatchObject({ choices: [{ key: 'n' }], isUnclear: true });
  });
});

describe("a command of Gemini CLI's", () => {
  function foldersAfter(...hooks: [event: string, folder?: string][]) {
    const requests = new OpenRequests({ get: () => undefined, set: async () => {} } as never);
    const call = { cwd: '/shop', tool_name: 'run_shell_command' };
    for (const [hook_event_name, dir_path] of hooks)
      requests.onHook(reportFrom({ ...call, hook_event_name, tool_input: { command: 'rm a', dir_path } }));
    const details = { type: 'exec', command: 'rm a' };
    requests.onHook(reportFrom({ cwd: '/shop', hook_event_name: 'Notification', details }));
    return requests.distinct.map(({ cwd }) => cwd);
  }

  test('has the folder that the hook before it told', () => {
    expect(foldersAfter(['BeforeTool'], ['AfterTool'], ['BeforeTool', 'src'])).toEqual(['/shop/src']);
  });

  test('may be for either of two folders that it was begun in', () => {
    expect(foldersAfter(['BeforeTool'], ['BeforeTool', 'src'])).toEqual(['/shop', '/shop/src']);
  });
});

describe('a question', () => {
  const two = questions({ question: 'For the door?' }, { question: 'For the roof?' });

  test('is the one of several that is on the screen', () => {
    expect(offer(asking('For the roof?'), [two])).toMatchObject({
      summary: 'For the roof?',
      reply: { kind: 'field', behind: { opener: '3' } },
    });
  });

  test('leads to the pane if it takes several choices', () => {
    expect(offer(asking('Which?'), [questions({ question: 'Which?', multiSelect: true })])).toMatchObject({
      choices: [],
      note: expect.stringContaining('in its pane'),
    });
  });

  test('offers no number while its field for text has the keyboard', () => {
    expect(offer(asking('For the door?', 3), [two]).choices).toEqual([]);
  });
});

describe('a program without hooks', () => {
  test.for([
    ['Run it? (Y)es/(N)o [Yes]:', { Yes: 'y\r', No: 'n\r' }],
    ['Connect (yes/no)?', { Yes: 'yes\r', No: 'no\r' }],
    ['Which?\n1) npm\n2) pnpm\nChoose:', { npm: '1\r', pnpm: '2\r' }],
    ['Which?\n❯ 1. npm\n  2. pnpm', { npm: undefined, pnpm: undefined }],
    ['Which?\n❯ npm\n  pnpm', { npm: undefined, pnpm: undefined }],
    ['Which?\n1) npm\n2) pnpm\nChoose: 1\nYour name?', {}],
    ['1) Use `a\n2) Other\nPick:', { 'Use `a': '1\r', Other: '2\r' }],
    ['rm a\n... 9 lines hidden\nRun it? [y/N]', {}],
  ] as const)('has these choices at %j', ([screen, keys]) => {
    expect(keysOf(offer(screen, [], { hasHooks: false }))).toStrictEqual(keys);
  });

  test.for([
    ['I will run:\n1. rm -rf build\n2. git push --force\nProceed? [y/N]', 'Proceed? [y/N]'],
    ['Done so far:\n1. Added login\n2. Added logout\nWhich branch?', 'Which branch?'],
    ['1) npm\n2) pnpm\nPick:', 'Pick:'],
  ])('has all of %j shown, and takes text', ([onScreen, summary]) => {
    expect(offer(onScreen, [], { hasHooks: false })).toMatchObject({ onScreen, summary, reply: { kind: 'field' } });
  });

  test('has what is above a rule shown', () => {
    expect(offer(`DROP TABLE users;\n${RULE}\nRun it? [y/N]`, [], { hasHooks: false }).onScreen).toContain('DROP');
  });

  test('has no choice that is the start of another, but a number can be typed', () => {
    const list = Array.from({ length: 12 }, (_, at) => `${at + 1}) env${at + 1}`).join('\n');
    expect(offer(`${list}\nPick:`, [], { hasHooks: false })).toMatchObject({ choices: [], reply: { kind: 'field' } });
  });

  test.for([
    ["Password for 'https://example.com':", false],
    ['What is your API token?', false],
    ['Password for ada?', false],
    ['What should I call the token class?', true],
  ] as const)('at %j takes text through the inbox, which would show a secret: %s', ([screen, takesText]) => {
    expect(!!offer(screen, [], { hasHooks: false }).reply).toBe(takesText);
  });

  test.for([
    ['⠋ 9s\n| Run it?', '⠙ 10s\n/ Run it?'],
    ['Waiting (9s • esc to interrupt)\n❯ a\n  b', 'Waiting (10s • esc to interrupt)\n  a\n❯ b'],
  ])('is steady from %j to %j', ([before, after]) => {
    expect(steadyPartOf(before)).toBe(steadyPartOf(after));
  });

  test.for([
    ['Run rm -r ./src?', 'Run rm -r . /src/?'],
    ['rm -rf /tmp/x', 'rm -rf / tmp/x'],
    ['Kill workers after 5s? [y/N]', 'Kill workers after 900s? [y/N]'],
    ['- sleep 5s', '- sleep 900s'],
  ])('is not steady from %j to %j', ([before, after]) => {
    expect(steadyPartOf(before)).not.toBe(steadyPartOf(after));
  });
});

test.for([
  [`● Fixed it.\n✻ Cooked for 3s\n${RULE}\n❯\n${RULE}\n  ? for shortcuts`, 'Fixed it.'],
  ['› Go\n■ It broke\n› Ask Codex to do anything\n  ? for shortcuts', 'It broke'],
  ['Applied edit to app.txt\nAll tests pass\narchitect>', 'All tests pass'],
])('the last words of %j are not its input box', ([screen, gist]) => {
  expect(lastWordsOn(screen).gist).toBe(gist);
});

test('a status that is set to the right above the input box is no part of the last words', () => {
  expect(lastWordsOn(`■ It broke\n\n${' '.repeat(20)}⚠ 5h limit\n› Ask Codex`).text).toBe('■ It broke');
});

test('a message that is too long says how much is left out', () => {
  const { message } = reportFrom({ hook_event_name: 'Stop', last_assistant_message: 'x'.repeat(20_005) });
  expect(message).toMatch(/^x{20000}\n\n\[5 more characters/);
});

describe("opencode's request for permission", () => {
  const barred = (...body: string[]) =>
    ['', '△ Permission required', ...body, '', ' Allow once   Always allow   Reject   ⇆ select  enter confirm', '']
      .map((line) => `  ┃  ${line}`)
      .join('\n');
  const offerOn = (screen: string, command: string) =>
    offerFor(readDialog(screen, 24, true), [requestFrom({ tool: 'Bash', input: { command } })], {
      profile: { hasHooks: true },
      reading: { state: 'needs-input', asksPermission: true, message: 'Permission needs input' },
    });

  test('is known by the start of its command', () => {
    const { requests, choices } = offerOn(barred('$ touch one'), 'touch one\ntouch two');
    expect([requests.length, choices.map(({ label }) => label)]).toEqual([1, ['Allow once', 'No']]);
  });

  test('is not taken for a request about something else', () => {
    const offer = offerOn(barred('← Access external directory /etc'), 'touch one');
    expect(offer).toMatchObject({ requests: [], kind: 'permission', summary: 'Access external directory /etc' });
  });

  test('can only be refused while Enter would always allow it', () => {
    const { choices } = offerOn(barred('This will always allow the following patterns.', '- touch *'), 'touch one');
    expect(choices.map(({ label }) => label)).toEqual(['No']);
  });
});
