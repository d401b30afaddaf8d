import { join } from 'node:path';
import { expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

/** What these arguments do is shown with the real agents, in test/agents. */
const LEAVE = { claude: '--permission-mode=acceptEdits', gemini: '--approval-mode=auto_edit' };

async function mayEdit(box: Sandbox, agent: string, ...options: string[]): Promise<boolean> {
  box.script(agent, 'echo "$@"');
  return (await box.json('run', '--agent', agent, '--prompt', 'Go', ...options)).stdout.includes(LEAVE[agent]);
}

test.for(['claude', 'gemini'])('%s may edit the worktree of its task', async (agent, { box }) => {
  expect(await mayEdit(box, agent)).toBe(true);
});

test.for([
  ['claude', '~/.claude/settings.json', { disableAllHooks: true }],
  ['claude', '~/.claude/settings.json', { permissions: { allow: ['Edit(docs/**)'] } }],
  ['claude', '.claude/settings.json', { permissions: { defaultMode: 'plan' } }],
  [
    'gemini',
    '~/.gemini/settings.json',
    { security: { folderTrust: { enabled: false } }, hooksConfig: { enabled: false } },
  ],
  ['gemini', '.gemini/settings.json', {}],
] as const)('%s gets no leave to edit with %s as %j', async ([agent, file, settings], { box }) => {
  box.write(file.startsWith('~') ? join(box.home, file.slice(1)) : file, JSON.stringify(settings));
  box.commit('Settings');
  expect(await mayEdit(box, agent)).toBe(false);
});

test.for([
  ['claude', { args: ['--bare'] }],
  ['claude', { args: ['--permission-mode', 'plan'] }],
  ['gemini', { headlessArgs: ['--yolo', '--prompt={prompt}'] }],
] as const)('%s gets no leave to edit with %j', async ([agent, entry], { box }) => {
  box.settings({ agents: { [agent]: entry } });
  expect(await mayEdit(box, agent)).toBe(false);
});
