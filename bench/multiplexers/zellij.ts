import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { birthOf } from '../../src/os/processes/process.ts';
import { eventually } from '../../test/support/eventually.ts';
import { Screen } from '../../test/support/screen.ts';
import { versionOf } from '../part.ts';
import { processGiven } from '../usage.ts';
import { type Multiplexer, type Pane, SCROLLBACK_LINES, TERMINAL } from './multiplexer.ts';

const SESSION = 'bench';
const PANES_ACROSS = 3;

const CONFIG = `
show_startup_tips false
show_release_notes false
web_server false
web_sharing "disabled"
session_serialization false
scroll_buffer_size ${SCROLLBACK_LINES}
`;

function paneNode({ name, command }: Pane, index: number): string {
  const [program, ...args] = command.map((word) => JSON.stringify(word));
  return `pane name="${name}" command=${program} focus=${index === 0} { args ${args.join(' ')}; }`;
}

/** Rows of tiles between the two bars that Zellij shows by default. */
function layoutOf(panes: Pane[]): string {
  const nodes = panes.map(paneNode);
  const rows: string[] = [];
  while (nodes.length > 0)
    rows.push(`pane split_direction="vertical" {\n${nodes.splice(0, PANES_ACROSS).join('\n')}\n}`);
  const bar = (plugin: string): string => `pane size=1 borderless=true { plugin location="${plugin}"; }`;
  return ['layout {', bar('tab-bar'), ...rows, bar('status-bar'), '}'].join('\n');
}

export const zellij: Multiplexer = {
  name: 'Zellij',
  version: () => versionOf('zellij', '--version'),
  async start(box, panes) {
    const [program, layout, sockets] = ['bin/zellij', 'layout.kdl', 'zellij'].map((name) => join(box.folder, name));
    box.allow('zellij');
    box.env.ZELLIJ_SOCKET_DIR = sockets;
    box.write(join(box.home, '.config/zellij/config.kdl'), CONFIG);
    box.write(layout, layoutOf(panes));
    const place = { cwd: box.repo, env: box.env };

    // Only a client can give the session its size. The bars show once Zellij has compiled them.
    const first = new Screen([program, '-s', SESSION, '-n', layout], { ...place, ...TERMINAL });
    const close = async (): Promise<void> => {
      const pid = processGiven(sockets);
      if (!pid) return;
      execFileSync(program, ['kill-session', SESSION], place);
      await eventually(() => {
        if (birthOf(pid)) throw new Error(`Zellij's server, process ${pid}, has not ended.`);
      });
    };
    try {
      await first.sees(`Zellij (${SESSION})`, 'LOCK');
      return { box, attach: [program, 'attach', SESSION], serverPids: [Number(processGiven(sockets))], close };
    } catch (error) {
      await close();
      throw error;
    } finally {
      await first.dispose();
    }
  },
};
