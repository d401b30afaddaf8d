import { expect } from 'vitest';
import { CopyPane } from '../support/copying.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';

const osc52 = (text: string): string => `\x1b]52;c;${Buffer.from(text).toString('base64')}\x07`;

function clipboardIn(box: Sandbox) {
  const { ui } = new CopyPane('');
  const written: string[] = [];
  ui.on('write', (sequence) => written.push(sequence));
  const tool = (name: string, ending = ''): void =>
    box.script(name, `echo "${name} $*" >> "$HOME/calls"; cat > "$HOME/clipboard"; ${ending}`);
  const copy = (text: string, env: object) => ui.clipboard.copy(text, { ...box.env, ...env });
  const read = (file: string) => box.read(`${box.home}/${file}`);
  return { ui, written, tool, copy, read };
}

test('only a tool that succeeded counts as copying', async ({ box }) => {
  const { written, tool, copy, read } = clipboardIn(box);
  const text = '-x $(y) 日本語';
  const desktop = { WAYLAND_DISPLAY: 'none', DISPLAY: 'none' };
  expect(await copy(text, desktop)).toBe('11 characters sent to the terminal to copy. Ctrl+b ] pastes.');
  expect(written).toEqual([osc52(text)]);

  tool('wl-copy', 'exit 1');
  tool('xsel');
  expect(await copy(text, { ...desktop, SSH_CONNECTION: 'elsewhere' })).toContain('sent to the terminal');
  expect(await copy(text, desktop)).toBe('11 characters copied to the clipboard.');
  expect(read('calls')).toBe('wl-copy --type text/plain\nxsel --clipboard --input\n');
  expect(read('clipboard')).toBe(text);

  tool('clip.exe');
  expect(await copy('a\nb', { WSL_DISTRO_NAME: 'Debian' })).toBe('2 lines copied to the clipboard.');
  expect(read('clipboard')).toBe('a\0\n\0b\0');
});

test('a tool that hangs is given up, and of the copies made meanwhile the last one lands', async ({ box }) => {
  const { tool, copy, read } = clipboardIn(box);
  box.script('wl-copy', 'exec sleep 1000');
  tool('xclip');
  const stuck = copy('first', { WAYLAND_DISPLAY: 'none' });
  await Promise.resolve();
  await Promise.all(['second', 'third', 'last'].map((text) => copy(text, { DISPLAY: 'none' })));
  expect(await stuck).toContain('sent to the terminal');
  expect([read('calls'), read('clipboard')]).toEqual(['xclip -selection clipboard\n', 'last']);
});

test('inside tmux the text goes through its buffer, and too much goes to no terminal', async ({ box }) => {
  const { ui, written, tool, copy, read } = clipboardIn(box);
  tool('tmux');
  expect(await copy('one', { TMUX: 'none' })).toContain('sent to the terminal');
  expect([read('calls'), read('clipboard'), written]).toEqual(['tmux load-buffer -w -\n', 'one', []]);
  tool('tmux', 'exit 1');
  await copy('two', { TMUX: 'none' });
  const huge = 'line\n'.repeat(200_000);
  expect(await copy(huge, {})).toBe('200000 lines kept: too much to send to the terminal. Ctrl+b ] pastes.');
  expect([written, ui.clipboard.text === huge]).toEqual([[osc52('two')], true]);
});
