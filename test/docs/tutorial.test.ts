import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { SPINNEY } from '../support/sandbox.ts';
import { test } from '../support/scenario.ts';
import { read } from './pages.ts';

/** Does what the tutorial's prompts ask, and reports its state as real agents do. */
const STAND_IN = String.raw`
report() { printf '\033]7501;state=%s\007' "$1"; }
printf '\033[?2004h'
report working
case $1 in *hours.txt*) file=hours.txt ;; *) file=menu.txt ;; esac
echo "$1" | sed 's/.*: //' >> $file
report done

# The only other prompt is the one that asks it to resolve the conflict. It ends with the end of a bracketed paste.
while read -r line; do case $line in *'[201~') break ;; esac; done
report working
{ git show MERGE_HEAD:menu.txt; git show HEAD:menu.txt | sed 1d; } > menu.txt
git commit -qam Resolve
report done
exec cat`;

/** The page says that these report a conflict. Every other command must succeed. */
const CONFLICTING = /^spinney sync |^spinney: cake conflicts/m;

const ROUTES = ['With an agent', 'Without an agent'];

interface Step {
  command: string;
  /** What the page shows below the command, if it shows output. */
  output?: string;
}

/** A block belongs to one route if the paragraph before it starts with that route's name in bold. */
function stepsOf(route: string): Step[] {
  const blocks = [...read('docs/tutorial.md').matchAll(/((?:.+\n)+)\n```(sh|console)\n([^`]*)\n```/g)];
  return blocks
    .filter(([, lead]) => !ROUTES.some((other) => other !== route && lead.startsWith(`**${other}**`)))
    .flatMap(([, , language, text]): Step[] => {
      if (language === 'sh') return text.split('\n').map((command) => ({ command }));
      return text
        .split(/^\$ /m)
        .slice(1)
        .map((part) => part.trimEnd().split('\n'))
        .map(([command, ...output]) => ({ command, output: output.join('\n') }));
    });
}

const isInstall = ({ command }: Step): boolean => command.startsWith('npm ');
const withoutCommitIds = (text: string): string => text.replace(/\b[0-9a-f]{7}\b/g, 'COMMIT').trimEnd();

test('the tutorial installs with the commands of the README, which test/packed runs', () => {
  const commands = stepsOf(ROUTES[0]).filter(isInstall);
  expect(read('README.md')).toContain(`\`\`\`sh\n${commands.map(({ command }) => command).join('\n')}\n\`\`\``);
});

test.for(ROUTES)('the tutorial works as written: %s', async (route, { box, open }) => {
  const cafe = join(box.home, 'cafe');
  box.projects.push(cafe);
  box.allow('spinney', SPINNEY);
  if (route === 'With an agent') {
    box.script('stand-in', STAND_IN);
    box.settings({ agent: 'stand-in', agents: { 'stand-in': { promptArgs: ['{prompt}'] } } });
  }

  let cwd = box.folder;
  for (const { command, output } of stepsOf(route).filter((step) => !isInstall(step))) {
    if (command === 'spinney') {
      const ui = await open({ cwd });
      await ui.sees('hours', 'tea', 'cake');
      ui.press('d');
      expect((await ui.exited).exitCode).toBe(0);
      continue;
    }
    // Each command has a shell of its own, which reports on stderr where it ended up.
    const script = `{ ${command}\n} 2>&1; code=$?; pwd >&2; exit $code`;
    const { status, stdout, stderr } = spawnSync('sh', ['-c', script], {
      cwd,
      env: box.env,
      encoding: 'utf8',
      timeout: 60_000,
    });
    cwd = stderr.trimEnd();
    expect(status, `${command}\n${stdout}`).toBe(CONFLICTING.test(`${command}\n${output}`) ? 3 : 0);
    if (output !== undefined) expect(withoutCommitIds(stdout), command).toBe(withoutCommitIds(output));
  }

  expect(box.git('-C', cafe, 'show', 'main:hours.txt', 'main:menu.txt')).toBe('Open 8 to 5\nCoffee 3\nTea 2\nCake 4');
  expect(box.git('-C', cafe, 'branch')).toBe('* main');
});
