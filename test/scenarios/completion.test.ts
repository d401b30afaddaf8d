import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { LastKnown } from '../../src/client/fleet/last-known.ts';
import { hostsFile } from '../../src/ssh/host-list.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { need, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

/** How each starts without the machine's settings, and the line from the docs that installs the completion. */
const SHELLS = {
  bash: [['--norc'], 'eval "$(spinney completion bash)"'],
  zsh: [['-f'], 'autoload -U compinit && compinit -u -D; eval "$(spinney completion zsh)"'],
  fish: [['--no-config'], 'spinney completion fish | source'],
} as const;

const BRANCH = 'odd$(>ran)`>ran`;\'"&{a,b}!x';

test('bash, zsh and fish complete at a real prompt, start no server, and run no name', async ({
  box,
  terminal,
  skip,
}) => {
  for (const shell of Object.keys(SHELLS)) need(box, shell, skip);
  const hasCompopt = spawnSync('bash', ['-c', 'type compopt'], { env: box.env }).status === 0;
  if (!hasCompopt) skip("macOS's bash 3.2 offers files wherever we offer nothing");
  const session = await box.idle('fix-login');
  await box.run('server', 'stop');
  const log = box.read('.git/spinney/server.log');
  box.git('branch', BRANCH);
  const host = { name: 'box', destination: 'far', path: 'shop' };
  box.write(hostsFile({ stateDir: '.git/spinney' }), JSON.stringify({ hosts: [host] }));
  await new LastKnown(`${box.repo}/.git/spinney`, host).update(() => [{ ...session, name: 'amber' }]);
  box.settings('{"agents": {"mine": {}}, // a comment\n}');
  box.write(`${box.folder}/shopping.txt`, '');
  // Any other command only shows what the shell gave it.
  box.script('spinney', `case $1 in *complet*) exec node '${SPINNEY}' "$@" ;; esac; printf '<%s>' "$@"; echo`);

  for (const [shell, [args, install]] of Object.entries(SHELLS)) {
    const screen = terminal([shell, ...args], { cwd: box.folder, columns: 200 });
    screen.type(`${install}; echo in'stalled'`, KEY.enter);
    await screen.sees('installed');
    screen.type('spinney -C sho\t ren\tfix\t', KEY.enter);
    await screen.sees(/<-C><shop\/?><rename><fix-login>/);
    screen.type('spinney new -C $TMPDIR/shop --from=od\t--agent mi\t', KEY.enter);
    await screen.sees(`<--from=${BRANCH}><--agent><mine>`);
    screen.type('spinney -C shop stop box:a\t', KEY.enter);
    await screen.sees('<stop><box:amber>');
    screen.type('spinney -C shop restore fix\t', KEY.enter, 'spinney -C shop restore shopp\t', KEY.enter);
    await screen.sees('<restore><fix-login>');
    await screen.sees('<restore><shopping.txt>');
    screen.type('spinney -C shop host rm b\t', KEY.enter);
    await screen.sees('<rm><box>');
    screen.type('spinney stop -C nowhere sho\t', KEY.enter);
    await screen.sees('<stop><-C><nowhere><sho>');
    expect(screen.text).not.toMatch(/spinney: |error|not found/i);
  }
  expect(box.has(`${box.folder}/ran`)).toBe(false);
  expect(box.read('.git/spinney/server.log')).toBe(log);
});
