import { expect, test } from 'vitest';
import { planLaunchOnHost } from '../../src/agents/launch.ts';
import { holdingPrompt, modelAfter, showsPlanning } from '../../src/agents/modes.ts';
import { BUILT_IN, resolveChoice, startOnHost } from '../../src/agents/profiles.ts';
import type { Settings } from '../../src/config/settings.ts';
import { BACKLOG_METHODS } from '../../src/protocol/methods/backlog.ts';
import { SESSION_METHODS } from '../../src/protocol/methods/sessions.ts';

const choice = (agent: string, args: string[] = [], settings = {}) => ({
  agent,
  command: [agent, ...args],
  profile: { args, ...settings },
  model: 'big',
  plan: true,
});

test.for([
  ['claude', '--model small --permission-mode auto --dangerously-skip-permissions -x', '--permission-mode=plan'],
  ['gemini', '-m small --yolo -y --approval-mode=auto_edit -x', '--approval-mode=plan'],
  ['copilot', '--model small --mode autopilot --autopilot --yolo -x', '--plan'],
  ['aider', '--model=small --architect --edit-format diff -x', '--chat-mode=ask'],
  ['opencode', '-m small --agent build --auto -x', '--agent=plan'],
])("%s loses those of the user's options that would overrule the mode", ([agent, theirs, option]) => {
  expect(resolveChoice(choice(agent, theirs.split(' '))).args).toEqual([option, '--model=big', '-x']);
});

test("once the plan is over, the user's own options are back", () => {
  expect(resolveChoice({ ...choice('gemini', ['--yolo']), plan: false }).args).toEqual(['--model=big', '--yolo']);
});

test("an agent of the user's own gets the arguments that its settings name", () => {
  const mine = choice('mine', ['-v'], { modelArgs: ['--llm', '{model}'], planArgs: ['--dry'] });
  expect(resolveChoice(mine).args).toEqual(['-v', '--llm', 'big', '--dry']);
});

test('an agent on a host is resumed in its mode', () => {
  const { command } = startOnHost(choice('claude'), { id: 'c1', hasConversed: true });
  expect(command).toEqual(['claude', '--permission-mode=plan', '--model=big', '--resume', 'c1']);
});

test.for([
  [{ agent: 'shell', plan: true }, 'A shell has no plan mode'],
  [{ agent: 'shell', model: 'big' }, 'A shell has no model'],
  [{ command: ['claude'], plan: true }, 'plan mode of a command'],
  [{ agent: 'mine', plan: true }, 'the plan mode of "mine"'],
  [{ agent: 'mine', model: 'big' }, 'the model of "mine"'],
  [{ agent: 'claude', plan: true, isHeadless: true }, 'no one could approve'],
] as const)('%j is refused', ([request, why]) => {
  const settings = { agents: { mine: {} } } as unknown as Settings;
  expect(() => planLaunchOnHost(request as never, settings, { shell: 'sh', programs: [] })).toThrow(why);
});

test.for(['', '--yolo', '-m', ' opus', 'a\nb', 'a\x1b[2J'])('%j is no name for a model', (model) => {
  expect(SESSION_METHODS.new.safeParse({ model }).success).toBe(false);
  expect(BACKLOG_METHODS.editQueued.safeParse({ session: 'task', model }).success).toBe(false);
});

test('a prompt is held back wherever plan mode may fail to come on', () => {
  const wrapped = { ...choice('wrapped'), command: ['npx', 'claude'], profile: { base: 'claude' as const } };
  const agents = [choice('claude'), wrapped, choice('codex'), choice('gemini')];
  const held = agents.map((each) => holdingPrompt(resolveChoice(each), 'Plan it').typedPrompt);
  expect(held).toEqual([undefined, 'Plan it', 'Plan it', 'Plan it']);
});

test.for([
  ['claude', '  ⏸ plan mode on (shift+tab to cycle)', true],
  ['claude', '  ⏸ plan mode on, it said\n❯\n  ⏵⏵ auto mode on (shift+tab to cycle)', false],
  ['codex', '› Ask\n  ? for shortcuts     Plan mode (shift+tab to cycle)', true],
  ['codex', '• Model changed for Plan mode.\n› Ask\n  ? for shortcuts', false],
  ['codex', '› Ask\n  ← for agents     ⚠ 1 · f2', false],
  ['codex', '• Model changed for Plan mode.\n› a draft\n  /repo', undefined],
  ['gemini', ' plan Shift+Tab to manual\n >   Type your message', true],
  ['gemini', ' auto-accept edits Shift+Tab to plan\n >   Type your message', false],
] as const)('on the screen of %s, %j says %s of plan mode', ([agent, screen, isOn]) => {
  expect(showsPlanning(BUILT_IN.get(agent).planning, screen)).toBe(isOn);
});

test.for([
  ['fix', '  Resuming session…\n› Ask Codex to do anything', true],
  ['⠙ fix', '› Ask Codex to do anything', true],
  ['fix', '• Done.\n› Ask Codex to do anything', false],
] as const)('with the title %j and the screen %j, that Codex is still starting is %s', ([title, screen, is]) => {
  expect(BUILT_IN.get('codex').planning.isStarting(title, screen)).toBe(is);
});

test.for([
  ['opus[1m]', 'claude-opus-5-6', 'opus[1m]'],
  ['opusplan', 'claude-sonnet-5', 'opusplan'],
  ['opus', 'claude-haiku-5', 'claude-haiku-5'],
  ['opus', '--dangerously-skip-permissions', 'opus'],
])('asked for %s and running %s, it is next given %s', ([asked, reported, next]) => {
  expect(modelAfter(asked, reported)).toBe(next);
});

test('the Sonnet that plans for Haiku is no switch', () => {
  expect(modelAfter('haiku', 'claude-sonnet-5', true)).toBe('haiku');
});

test.for([
  ['gemini-2.5-flash', 'gemini-2.5-flash'],
  ['Auto', 'auto'],
  ['gemini-2.5-fl…', undefined],
])("Gemini CLI's footer with %s names %s", ([shown, model]) => {
  const footer = ` workspace (/directory)    sandbox       /model\n /repo    no sandbox    ${shown}`;
  expect(BUILT_IN.get('gemini').modelOn(footer)).toBe(model);
});
