import { expect, test } from 'vitest';
import { copilot } from '../../src/agents/known/copilot/profile.ts';
import { resolveChoice } from '../../src/agents/profiles.ts';
import { readScreen, StateTracker } from '../../src/agents/state.ts';
import { fromCopilot } from '../../src/guard/copilot-payload.ts';

test.for([
  ['by its name', 'copilot', {}, true],
  ['with arguments', 'copilot', { args: ['--yolo'] }, true],
  ['as a base', 'mine', { base: 'copilot', command: ['copilot'] }, true],
  ['as a typed command', 'copilot', null, false],
  ["as an agent of the user's own by that name", 'copilot', { promptArgs: ['-i', '{prompt}'] }, false],
  ["as the program of an agent of the user's own", 'mine', { command: ['copilot'] }, false],
] as const)('copilot %s', ([, agent, profile, isBuiltIn]) => {
  const resolved = resolveChoice({ agent, command: ['copilot'], profile: profile as object });
  expect(!!resolved.profile.hasHooks).toBe(isBuiltIn);
});

test("an edit by patch reaches the guard as Codex's does", () => {
  const patch = '*** Begin Patch\n*** Add File: ../a.txt\n+x\n*** End Patch\n';
  expect(fromCopilot({ hook_event_name: 'PreToolUse', tool_name: 'Edit', tool_input: patch })).toEqual({
    hook_event_name: 'PreToolUse',
    tool_name: 'apply_patch',
    tool_input: { command: patch },
  });
});

const RULE = '─'.repeat(46);
const above = (footer: string, said = ' ● Done.') => `${said}\n\n /shop [⎇ main]\n${RULE}\n❯\n${RULE}\n${footer}`;
const AT_REST = ' Interactive · Manual Approval   a-model';

test.for([
  ['idle', above(AT_REST)],
  ['idle', above(' ctrl+c again to exit')],
  ['idle', above(AT_REST, `${RULE}\n ● Working esc esc interrupt`)],
  ['idle', above(AT_REST, ' ● It prints: enter to select · esc to cancel')],
  ['idle', above(' ● Waiting for background shells · 141 B esc esc interrupt')],
  ['working', above(' ◎ Working · 61 B esc esc interrupt')],
  ['working', above(' ● Waiting for background agents esc esc stop agents')],
  ['needs-input', `│ ↑/↓ to navigate · enter to select · esc to │\n│ cancel │\n╰${RULE}╯`],
  ['needs-input', `${RULE}\n ❯ Heron\n   Stork\n\n ↑/↓ select · enter accept · esc cancel\n${RULE}`],
])('its screen reads as %s', ([state, screen]) => {
  expect(readScreen(copilot.rules, '', screen)).toBe(state);
});

test('a tool that ends does not hide the dialog about another', () => {
  const tracker = new StateTracker(undefined, copilot);
  tracker.onHook({ event: 'UserPromptSubmit' });
  tracker.onScreen('needs-input');
  tracker.onHook({ event: 'PostToolUse' });
  expect(tracker.reading).toEqual({ state: 'needs-input' });
});

test.for([
  [[], { state: 'idle', isInterrupted: true }],
  [['StopFailure'], { state: 'idle', detail: 'an error ended its turn' }],
  [['StopFailure', 'Stop'], { state: 'idle' }],
] as const)('a turn is over once its screen says so, in the way that its hooks have told: %j', ([events, ending]) => {
  const tracker = new StateTracker(undefined, copilot);
  tracker.onHook({ event: 'UserPromptSubmit' });
  tracker.onScreen('working');
  for (const event of events) tracker.onHook({ event });
  expect(tracker.reading).toEqual({ state: 'working' });
  tracker.onScreen('idle');
  expect(tracker.reading).toEqual(ending);
});
