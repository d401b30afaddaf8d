import { accessSync, constants, cpSync, readdirSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Sandbox } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import type { Screen } from '../support/screen.ts';
import { commandsIn, copyCheckout, Installer } from './installer.ts';

/** The package is built by the Node that runs the tests, and is installed under these as well. */
const OTHER_NODES = process.env.SPINNEY_TEST_NODES?.split(delimiter).filter(Boolean) ?? [];

const GREETING = {
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
};

/** Leaves `drop` running, and a UI on it. */
async function doMainJob(box: Sandbox, user: Installer, terminal: (command: string[]) => Screen): Promise<Screen> {
  await user.types(`spinney new fix -- sh -c 'echo fixed > fix.txt; echo "fix is ready"; exec cat'`);
  const ui = terminal(['spinney']);
  await ui.sees('fix is ready');
  box.write(box.in('fix', 'more.txt'), 'one\ntwo\n');
  await eventually(() => expect(ui.row('fix')).toContain('+3'));
  await user.types('spinney new drop --agent shell');
  ui.press('m');
  await ui.sees('more.txt');
  ui.type('y');
  await ui.sees('Merged fix into main');
  expect(box.read('fix.txt')).toBe('fixed\n');

  box.write(box.in('drop', 'draft.txt'), 'draft\n');
  await user.types('spinney discard drop --yes');
  expect(box.has(box.in('drop'))).toBe(false);
  await user.types('spinney undo; spinney resume drop');
  expect(box.read(box.in('drop', 'draft.txt'))).toBe('draft\n');

  const write = { tool_name: 'Write', tool_input: { file_path: join(box.repo, 'app.txt') } };
  const payloads = {
    start: { hook_event_name: 'SessionStart' },
    write: { hook_event_name: 'PreToolUse', cwd: box.in('drop'), ...write },
    greeting: GREETING,
  };
  for (const [name, payload] of Object.entries(payloads))
    box.write(join(box.home, name), `${JSON.stringify(payload)}\n`);
  box.script(
    'agent',
    `spinney hook < ~/start; echo "hook $?"
    "$SPINNEY_HOOK" guard < ~/write > ~/verdict 2>&1
    { cat ~/greeting; until [ -s ~/answer ]; do sleep 0.05; done; } | spinney mcp > ~/answer; echo "mcp $?"`,
  );
  await user.types('spinney send drop agent');
  await ui.sees('hook 0', 'mcp 0');
  expect(box.read(join(box.home, 'verdict'))).toContain('in the main checkout');
  expect(JSON.parse(box.read(join(box.home, 'answer'))).result.serverInfo.name).toBe('spinney');
  return ui;
}

describe("the README's commands", () => {
  const [pack, install] = commandsIn('README.md', 'npm pack');
  const builder = new Sandbox();
  const clone = copyCheckout(builder);
  beforeAll(async () => void (await new Installer(builder).types(pack, clone)));
  afterAll(() => builder.dispose());

  test.for([process.execPath, ...OTHER_NODES])(
    'install all that is needed under %s',
    async (node, { box, terminal }) => {
      const user = new Installer(box, node);
      // Nothing may lead back to the clone.
      const download = join(box.folder, 'download');
      const tarball = readdirSync(clone).find((name) => name.endsWith('.tgz'));
      cpSync(join(clone, tarball), join(download, tarball));
      await user.types(install, download);
      expect(box.read(user.installed('dist/THIRD-PARTY-NOTICES.txt'))).toMatch(/== ink [\d.]+ ==\s+MIT License/);
      // Without this bit, no pane starts on macOS.
      accessSync(user.installed('node_modules/node-pty/prebuilds/darwin-arm64/spawn-helper'), constants.X_OK);
      // A server whose watcher does not load would poll, and say nothing.
      await user.types(`node -e "require('@parcel/watcher')"`, user.installed(''));
      const ui = await doMainJob(box, user, terminal);

      // An upgrade replaces every file under the server and the UI.
      await user.types(install, download);
      await user.types(
        `spinney new later -- sh -c 'echo "later is ready"; exec cat'; spinney send drop 'echo $((6 * 7))s'`,
      );
      await ui.sees('later is ready', '42s');
    },
  );
});

describe('a git URL', () => {
  const ways = {
    packed: commandsIn('docs/installing.md', 'npm pack').join('\n'),
    direct: commandsIn('docs/installing.md', 'npm install -g --allow-git').join('\n'),
  };

  test.for(Object.keys(ways))('installs, %s', async (way, { box, terminal }) => {
    const user = new Installer(box);
    const origin = copyCheckout(box);
    await user.types(ways[way].replace('file:///path/to/spinney', pathToFileURL(origin).href), box.home);
    rmSync(origin, { recursive: true });
    await doMainJob(box, user, terminal);
  });
});
