// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the shell's syntax
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Sandbox } from '../support/sandbox.ts';
import { expectRefusal, need, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

const START_UP = { bash: '.bashrc', zsh: '.zshrc', fish: '.config/fish/config.fish' };

/** Stands in for an agent, and prints its arguments. */
function installAt(box: Sandbox, path: string): void {
  box.write(join(box.home, path), '#!/bin/sh\necho "ran $*"\n', 0o755);
}

function useShell(box: Sandbox, shell: string, startUp: string): void {
  box.env.SHELL = join(box.bin, shell);
  box.write(join(box.home, START_UP[shell]), `echo Welcome\n${startUp}\n`);
}

const answer = async (box: Sandbox) => (await box.json('run', '--prompt', 'Fix it')).stdout;

test.for(['.claude/local', '.local/bin'])('an agent in ~/%s is found off PATH', async (folder, { box }) => {
  installAt(box, `${folder}/claude`);
  expect(await answer(box)).toMatch(/^ran .*--plugin-dir.*Fix it/s);
});

test.for([
  ['bash', 'alias claude="~/tools/claude --model opus"', '--model opus'],
  ['zsh', 'alias claude=$HOME/tools/claude', '--plugin-dir'],
  ['bash', 'PATH=$HOME/tools:$PATH', '--plugin-dir'],
  ['fish', 'set PATH ~/tools $PATH', '--plugin-dir'],
])('an agent is found that %s knows by: %s', async ([shell, startUp, argument], { box, skip }) => {
  need(box, shell, skip);
  installAt(box, 'tools/claude');
  useShell(box, shell, startUp);
  expect(await answer(box)).toContain(argument);
});

test.for(['claude() { ~/tools/claude "$@"; }', "alias claude='cd /; ~/tools/claude'"])(
  'a prompt for an agent that only the shell can run is refused: %s',
  async (startUp, { box, skip }) => {
    need(box, 'bash', skip);
    useShell(box, 'bash', startUp);
    expectRefusal(await box.attempt(['new', '--prompt', 'Fix it']), 'only your shell can run', '"command"');
  },
);

test.for([['~/tools/mine'], ['$HOME/tools/mine'], ['${TOOLS}/mine'], ['sh', '~/tools/mine']])(
  "an agent's command may be written as %s",
  async (command, { box }) => {
    installAt(box, 'tools/mine');
    box.env.TOOLS = join(box.home, 'tools');
    box.settings({ agent: 'mine', agents: { mine: { command, promptArgs: ['{prompt}'] } } });
    expect(await answer(box)).toBe('ran Fix it\n');
  },
);

test('a prompt that goes to a shell is warned of', async ({ box }) => {
  expect((await box.attempt(['new', '--prompt', 'Fix it'])).stderr).toContain('no agent got the prompt');
});

test.for(['$HOME/trees', '${HOME}/trees'])('worktreeDir may be written as %s', async (worktreeDir, { box }) => {
  box.settings({ worktreeDir });
  expect((await box.idle('fix')).path).toBe(join(box.home, 'trees/fix'));
});

test('a worktreeDir with an unset variable is passed over with a warning', async ({ box }) => {
  box.settings({ worktreeDir: `${box.folder}/$NOWHERE/trees` });
  const { stderr } = await box.attempt(['new', 'fix', '--', 'cat']);
  expect([stderr, (await box.session('fix')).path]).toEqual([expect.stringContaining('is not set'), box.in('fix')]);
});

test('the UI warns of a prompt that goes to a shell', async ({ open }) => {
  const ui = await open();
  ui.press('n');
  await ui.sees(/Agent +shell/);
  ui.type('Fix it', KEY.enter);
  await ui.sees('no agent got the prompt');
});
