import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { versionOf } from '../part.ts';
import { type Multiplexer, SCROLLBACK_LINES, TERMINAL } from './multiplexer.ts';

const CONFIG = `set -g history-limit ${SCROLLBACK_LINES}\nset -ga terminal-overrides ',*:Tc'\n`;

export const tmux: Multiplexer = {
  name: 'tmux',
  version: () => versionOf('tmux', '-V'),
  async start(box, [first, ...others]) {
    const [program, config] = [join(box.bin, 'tmux'), join(box.folder, 'tmux.conf')];
    box.allow('tmux');
    box.write(config, CONFIG);
    const own = ['-u', '-S', join(box.folder, 'tmux.sock'), '-f', config];
    const run = (...args: string[]): string =>
      execFileSync(program, [...own, ...args], { cwd: box.repo, env: box.env, encoding: 'utf8' });
    run('new-session', '-d', '-x', `${TERMINAL.columns}`, '-y', `${TERMINAL.rows}`, ...first.command);
    for (const { command } of others) {
      run('split-window', '-d', ...command);
      // Two panes stand side by side, as in Spinney.
      run('select-layout', others.length > 1 ? 'tiled' : 'even-horizontal');
    }
    return {
      box,
      attach: [program, ...own, 'attach'],
      serverPids: [Number(run('display', '-p', '#{pid}'))],
      close: () => void run('kill-server'),
    };
  },
};
