import { join } from 'node:path';
import { expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

/** As Claude Code's sandbox leaves them, which test/agents shows with the real one. */
const PLACEHOLDERS = ['.bashrc', '.gitmodules', '.mcp.json', '.claude/settings.json', '.claude/skills', 'src/.idea'];

async function withPlaceholders(box: Sandbox, name: string): Promise<void> {
  await box.idle(name);
  for (const path of PLACEHOLDERS) box.write(box.in(name, path), '', 0o444);
}

const landed = (box: Sandbox) => box.git('diff', '--name-status', 'main@{1}', 'main').split('\n');

test('placeholders do not make a worktree dirty', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  expect((await box.session('fix')).dirty).toBe(false);
});

test('review shows no placeholders', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  box.write(box.in('fix', 'new.txt'), 'new\n');
  expect((await box.json('diff', 'fix')).files.map(({ path }) => path)).toEqual(['new.txt']);
});

test('a merge lands a real file with the name of a placeholder, even an empty one', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  box.write(box.in('fix', '.profile'), '');
  box.write(box.in('fix', '.zshrc'), 'real\n', 0o444);
  box.write(box.in('fix', '.gitkeep'), '', 0o444);
  await box.run('merge', 'fix');
  expect(landed(box)).toEqual(['A\t.gitkeep', 'A\t.profile', 'A\t.zshrc']);
});

test.skipIf(process.platform !== 'linux')(
  'a real file in a folder whose name is not UTF-8 is work',
  async ({ box }) => {
    await box.ran('fix', String.raw`folder=$(printf 'caf\351'); mkdir "$folder"; echo real > "$folder/.bashrc"`);
    expect(await box.sessions()).toMatchObject([{ dirty: true }]);
  },
);

test('placeholders that were committed do not land', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  box.write(box.in('fix', 'new.txt'), 'new\n');
  box.commit('All of it', box.in('fix'));
  await box.run('merge', 'fix');
  expect(landed(box)).toEqual(['A\tnew.txt']);
});

test('a placeholder in the place of a deleted file lands as the deletion', async ({ box }) => {
  box.write('.profile', 'old\n');
  box.commit('Add a profile');
  await box.idle('fix');
  box.gitIn('fix', 'rm', '.profile');
  box.write(box.in('fix', '.profile'), '', 0o444);
  await box.run('merge', 'fix');
  expect(landed(box)).toEqual(['D\t.profile']);
});

test('a push carries no placeholders', async ({ box }) => {
  const remote = join(box.folder, 'remote.git');
  box.git('clone', '--quiet', '--bare', '.', remote);
  box.git('remote', 'add', 'origin', remote);
  await withPlaceholders(box, 'fix');
  box.write(box.in('fix', 'new.txt'), 'new\n');
  await box.run('push', 'fix', '--commit');
  expect(box.git('-C', remote, 'diff', '--name-only', 'main', 'worktree-fix')).toBe('new.txt');
});

test('a fork gets no placeholders', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  await box.run('fork', 'fix', 'copy');
  expect(box.gitIn('copy', 'status', '--porcelain')).toBe('');
});

test.for(['', '.cc-writes/\n', '.claude/\n.idea\n'])(
  'placeholders keep no worktree, with the ignore rules %j',
  async (rules, { box }) => {
    box.write('.git/info/exclude', rules);
    const script = `umask 222; for path; do : > "$path"; done`;
    const made = await box.json(
      'run',
      '--',
      'sh',
      '-c',
      `mkdir -p .claude/.cc-writes; ${script}`,
      'sh',
      ...PLACEHOLDERS,
    );
    expect(made).toMatchObject({ status: 'succeeded', kept: false });
  },
);

test('the forecast sees no conflict between a placeholder and a real file', async ({ box }) => {
  await withPlaceholders(box, 'fix');
  box.write(box.in('fix', 'new.txt'), 'new\n');
  await box.idle('real');
  box.write(box.in('real', '.claude/skills/notes.md'), 'real\n');
  box.write(box.in('real', '.bashrc'), 'real\n');
  expect((await box.json('conflicts')).conflicts).toEqual([]);
});
