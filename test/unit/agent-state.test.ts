import { expect, test } from 'vitest';
import { claude } from '../../src/agents/known/claude/profile.ts';
import { codex } from '../../src/agents/known/codex/profile.ts';
import { readScreen, StateTracker } from '../../src/agents/state.ts';

const PROFILES = { claude, codex };
const CLAUDE_BOX = '──────────\n❯\n──────────\n  ? for shortcuts';

/** It has reported that it is idle, and has not yet run a turn. */
function stateAtStart(agent: string, screen: string) {
  const tracker = new StateTracker();
  tracker.onStatus('state=idle');
  tracker.onScreen(readScreen(PROFILES[agent].rules, '', screen));
  return tracker.reading.state;
}

test.for([
  ['claude', `● The form has two keys now: Enter to save, and\n  Esc to cancel.\n${CLAUDE_BOX}`],
  ['claude', `● It prints:\n  Press Enter to continue\n\n${CLAUDE_BOX}`],
  ['codex', '• It prints:\n  Press enter to continue\n\n› Ask Codex to do anything\n\n  ? for shortcuts'],
])("%s's own report wins over an old answer that reads like a dialog", ([agent, screen]) => {
  expect(stateAtStart(agent, screen)).toBe('idle');
});

test.for([
  ['claude', '──────────\nTrust this folder?\n❯ No, exit\n  Yes\nEnter to confirm · Esc to cancel'],
  ['claude', `${CLAUDE_BOX}\n──────────\n❯ 1. No, exit\n  2. Yes\nEnter to confirm`],
  ['claude', 'Esc to cancel\n──────────\n❯ 1. No, exit\n  2. Yes'],
  ['codex', '› an old prompt\nTrust this folder?\n› 1. Yes\n  2. No\n  Press enter to continue'],
  ['codex', '  Press enter to continue\n› 1. Yes\n  2. No'],
])("%s's start-up dialog wins over its report", ([agent, screen]) => {
  expect(stateAtStart(agent, screen)).toBe('needs-input');
});

test('a tracker that is saved and restored at any step reads as one that never was', () => {
  const steps: ((tracker: StateTracker) => void)[] = [
    (tracker) => tracker.onScreen('needs-input'),
    (tracker) => tracker.onScreen('working'),
    (tracker) => tracker.onHook({ event: 'UserPromptSubmit' }),
    (tracker) => tracker.onScreen('idle'),
    (tracker) => tracker.onHook({ event: 'UserPromptSubmit' }),
    (tracker) => tracker.onStatus('state=idle'),
    (tracker) => tracker.onStatus('state=blocked:id=child:kind=question:msg=d2h5'),
    (tracker) => tracker.onStatus('state=done'),
    (tracker) => tracker.onStatus('state=clear:id=child'),
  ];
  const kept = new StateTracker();
  let restored = new StateTracker();
  for (const step of steps) {
    step(kept);
    step(restored);
    restored = new StateTracker(JSON.parse(JSON.stringify(restored.save())));
    expect([restored.reading, restored.hasWorked]).toEqual([kept.reading, kept.hasWorked]);
  }
});
