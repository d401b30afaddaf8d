import { join } from 'node:path';
import { describe, expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { AGENTS, allBut, reaches, shows, test } from './support/agents.ts';

function putWorktreesOutside(box: Sandbox, agent: string): void {
  box.settings({ worktreeDir: '../shop-worktrees', agent, agents: { [agent]: { args: AGENTS[agent].asking } } });
}

describe.for(allBut('opencode'))('in a worktree outside the project, %s', (agent) => {
  test('has the trust of the main checkout', async ({ box, model, install }) => {
    install(agent, []);
    putWorktreesOutside(box, agent);

    await box.run('new', 'fix', '--prompt', 'Go');
    await reaches(box, 'fix', 'idle');

    expect(model.turns[0].text).toContain('"worktree-fix"');
    expect(await box.session('fix')).toMatchObject({ guarded: true, path: join(box.folder, 'shop-worktrees/fix') });
  });

  test('asks if the main checkout has no trust', async ({ box, install }) => {
    install(agent, [], { untrusted: true });
    putWorktreesOutside(box, agent);

    await box.run('new', 'fix');

    await shows(box, 'fix', /trust (this|the files in this) (folder|repository)/i);
  });
});

test('gemini distrusts a worktree of a distrusted project in a trusted folder', async ({ box, model, install }) => {
  install('gemini', []);
  putWorktreesOutside(box, 'gemini');
  const answers = { [box.folder]: 'TRUST_FOLDER', [box.repo]: 'DO_NOT_TRUST' };
  box.write(join(box.home, '.gemini/trustedFolders.json'), JSON.stringify(answers));

  const { code, stderr } = await box.attempt(['run', '--prompt', 'Go']);

  expect([code, model.turns], stderr).toEqual([55, []]);
});

test.for([
  ['claude', 'CLAUDE.local.md', 'The heron rule.'],
  ['codex', 'AGENTS.override.md', 'The heron rule.'],
  ['codex', '.codex/config.toml', 'developer_instructions = "The heron rule."'],
  ['gemini', 'GEMINI.md', 'The heron rule.'],
])(
  "outside the project, %s reads the main checkout's ignored %s",
  async ([agent, file, text], { box, model, install }) => {
    install(agent, []);
    putWorktreesOutside(box, agent);
    box.write('.git/info/exclude', `${file}\n`);
    box.write(file, text);

    await box.run('run', '--prompt', 'Go');

    expect(model.turns[0].text).toContain('The heron rule.');
  },
);
