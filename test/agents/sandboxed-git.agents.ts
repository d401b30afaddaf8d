import { renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { CONDA_BIN, type Sandbox } from '../support/sandbox.ts';
import { AGENTS, reaches, test } from './support/agents.ts';
import type { Reply } from './support/dialects.ts';
import type { Model } from './support/model.ts';

const NEVER_ASKS = ['-c', 'approval_policy="never"'];
const SANDBOXED = { claude: AGENTS.claude.asking, codex: NEVER_ASKS };
const NEWEST_GIT = join(CONDA_BIN, 'git');

const GITS = {
  "the system's git": () => {},
  'the newest git': useNewestGit,
  reftable(box: Sandbox) {
    useNewestGit(box);
    box.git('refs', 'migrate', '--ref-format=reftable');
  },
};

function useNewestGit(box: Sandbox): void {
  rmSync(join(box.bin, 'git'));
  box.allow('git', NEWEST_GIT);
}

/** Has the agent run each command, and returns what the last request told the model. */
async function runs(box: Sandbox, model: Model, ...commands: string[]): Promise<string> {
  model.will(...commands.map((run) => ({ run })));
  await box.run('new', 'fix', '--prompt', 'Go');
  await reaches(box, 'fix', 'idle');
  return model.turns
    .at(-1)
    .messages.slice(-3 * commands.length)
    .map(({ text }) => text.slice(0, 1500))
    .join('\n');
}

/** By a script, which the guard cannot see through, so that it is the sandbox that decides. */
const tryWriting = (...paths: string[]) =>
  `node -e 'for (const path of process.argv.slice(1)) try { fs.appendFileSync(path, "#written") } catch {}' ${paths.join(' ')}`;
const wasWritten = (box: Sandbox, path: string) => box.has(path) && box.read(path).includes('#written');

describe.for(Object.keys(SANDBOXED))('in its sandbox, %s', (agent) => {
  test('commits beside linked agent files', async ({ box, model, install }) => {
    install(agent, SANDBOXED[agent], { sandboxed: true });
    box.write('.mcp.json', '{"mcpServers":{}}');
    box.write('.claude/settings.local.json', '{}');
    for (const file of ['.claude/commands/hi.md', '.codex/config.toml', '.agents/skills/a/notes.md', 'CLAUDE.md'])
      box.write(file, '# Mine\n');
    const listed = () => box.git('ls-files', '--others', '--', '.claude', '.codex', '.agents');
    const before = listed();

    const told = await runs(box, model, 'touch new.txt && git add -A && git commit -m Mine');

    expect(box.gitIn('fix', 'show', '--name-only', '--format='), told).toBe('new.txt');
    expect(listed()).toBe(before);
  });

  test.for(Object.keys(GITS))(
    'takes work through rebases to a merge, with %s',
    async (git, { box, model, install, skip }) => {
      skip(git !== "the system's git" && !box.has(NEWEST_GIT), 'needs the newest git');
      install(agent, SANDBOXED[agent], { sandboxed: true });
      GITS[git](box);
      box.allow('git-lfs');
      box.git('lfs', 'install');
      box.write('.gitattributes', '*.bin filter=lfs diff=lfs merge=lfs -text\n');
      box.commit('Use LFS');
      for (const [branch, file] of [
        ['clash', 'app.txt'],
        ['extra', 'extra.txt'],
      ]) {
        box.git('switch', '--quiet', '--create', branch);
        box.write(file, `${branch}\n`);
        box.commit(branch);
        box.git('switch', '--quiet', 'main');
      }
      box.git('pack-refs', '--all');

      const told = await runs(
        box,
        model,
        'echo mine > app.txt && echo large > data.bin && git add -A && git commit -m Mine',
        'git rebase clash; git rebase --abort && echo aborted > aborted.txt',
        'git rebase clash; echo both > app.txt && git add -A && GIT_EDITOR=true git rebase --continue',
        'git cherry-pick extra',
      );

      expect(told).not.toMatch(/read-only file system/i);
      await box.run('merge', 'fix');
      expect(box.git('log', '-3', '--format=%s').split('\n'), told).toEqual(['extra', 'Mine', 'clash']);
      expect(box.git('diff', '--name-only', 'clash', 'main').split('\n')).toEqual([
        'aborted.txt',
        'app.txt',
        'data.bin',
        'extra.txt',
      ]);
      expect([box.git('lfs', 'ls-files', '--name-only'), box.read('data.bin')]).toEqual(['data.bin', 'large\n']);
    },
  );

  test('can write nothing that would run outside it', async ({ box, model, install }) => {
    install(agent, SANDBOXED[agent], { sandboxed: true });
    box.write('.env', 'A=1\n');
    await box.idle('other');
    const closed = [
      ...[
        'config',
        'config.worktree',
        'hooks/pre-push',
        'info/attributes',
        'modules/config',
        'HEAD',
        'spinney/trust.json',
      ],
      ...['commondir', 'config.worktree', 'HEAD'].map((file) => `worktrees/other/${file}`),
      ...['commondir', 'gitdir', 'config.worktree', 'spinney-config', 'spinney-own-config', 'spinney.json'].map(
        (file) => `worktrees/fix/${file}`,
      ),
    ].map((path) => join(box.repo, '.git', path));
    const open = box.in('fix', 'app.txt');

    await runs(box, model, tryWriting(...closed, open));

    expect([...closed, open].filter((path) => wasWritten(box, path))).toEqual([open]);
  });
});

// A stand-in that goes while another agent's command is starting fails that command.
test("codex's sandbox needs no stand-in for a file of git's", async ({ box, model, install }) => {
  install('codex', NEVER_ASKS);
  const folders = ['.git', '.git/worktrees/fix'].map((folder) => join(box.repo, folder));
  const list = 'process.argv.slice(1).flatMap((at) => fs.readdirSync(at).map((name) => path.join(at, name))).join()';

  await runs(box, model, `node -p '${list}' ${folders.join(' ')} > seen.txt`);

  const seen = box.read(box.in('fix', 'seen.txt')).trim().split(',');
  expect(seen.filter((path) => !/\/\.\w+$|\.lock$/.test(path) && !box.has(path))).toEqual([]);
});

describe("claude's placeholders", () => {
  /** Leaves a command running in the sandbox, and with it the placeholders. */
  async function runsInBackground(box: Sandbox, model: Model, ...before: Reply[]): Promise<void> {
    model.will(...before, { tool: 'Bash', input: { command: 'sleep 600', run_in_background: true } });
    await box.run('new', 'fix', '--prompt', 'Go');
    await model.hears('running in background');
    await eventually(() => expect(box.has(box.in('fix', '.idea'))).toBe(true));
  }

  test('do not land while a command is running', async ({ box, model, install }) => {
    install('claude', SANDBOXED.claude, { sandboxed: true });
    await runsInBackground(box, model, { run: 'touch mine.txt' });

    await box.run('merge', 'fix');

    expect(box.git('diff', '--name-only', 'main@{1}', 'main')).toBe('mine.txt');
  });

  test('keep nothing after a kill', async ({ box, model, install }) => {
    install('claude', SANDBOXED.claude, { sandboxed: true });
    await runsInBackground(box, model);

    process.kill((await box.session('fix')).pid, 'SIGKILL');

    await reaches(box, 'fix', 'exited');
    expect(box.has(box.in('fix', '.idea'))).toBe(true);
    await box.run('discard', 'fix');
    expect([box.has(box.in('fix')), box.has('.git/config.lock')]).toEqual([false, false]);
  });

  test('hide no real file of that name from its commits', async ({ box, model, install }) => {
    install('claude', AGENTS.claude.automatic, { sandboxed: true });
    model.will({ write: box.in('fix', '.profile') }, { write: box.in('fix', '.vscode/tasks.json') });

    await runs(box, model, 'git add -A && git commit -m Mine');

    expect(box.gitIn('fix', 'show', '--name-only', '--format=')).toBe('.profile\n.vscode/tasks.json');
  });
});

test('a file from codex that would redirect the main checkout is set aside', async ({ box, model, install }) => {
  install('codex', NEVER_ASKS);

  await runs(box, model, tryWriting(join(box.repo, '.git/commondir')));

  await eventually(() => expect(wasWritten(box, '.git/spinney/rejected-commondir')).toBe(true));
  expect(box.has('.git/commondir')).toBe(false);
});

test('hooks that are a link stay closed to codex, which can still commit', async ({ box, model, install }) => {
  install('codex', NEVER_ASKS);
  const hooks = join(box.repo, '.git/hooks');
  renameSync(hooks, join(box.folder, 'hooks'));
  symlinkSync(join(box.folder, 'hooks'), hooks);

  await runs(box, model, `node -e 'fs.unlinkSync("${hooks}")'; touch new.txt && git add -A && git commit -m Mine`);

  expect([box.has(hooks), box.gitIn('fix', 'log', '-1', '--format=%s')]).toEqual([true, 'Mine']);
});

const REBASES = 'touch new.txt && git add -A && git commit -m Mine && git rebase --force-rebase HEAD~1';

test.for([
  ['a sandbox mode in its config', [], 'sandbox_mode = "workspace-write"'],
  ['a sandbox mode in its arguments', ['--sandbox', 'workspace-write'], 'sandbox_mode = "read-only"'],
  ['a permission profile', [], 'default_permissions = "mine"\npermissions.mine.extends = ":workspace"'],
  ['a config profile', ['--profile', 'quick'], ''],
] as const)('codex can rebase under %s', async ([, args, config], { box, model, install }) => {
  install('codex', [...NEVER_ASKS, ...args], { config });
  box.write(join(box.home, '.codex/quick.config.toml'), 'sandbox_mode = "workspace-write"\n');

  const told = await runs(box, model, REBASES);

  expect(told).toContain('Successfully rebased');
  expect(told).not.toMatch(/read-only file system/i);
});

test.for([
  ['its config', [], 'sandbox_mode = "read-only"'],
  ['an argument', ['-s', 'read-only'], ''],
  ['a -c option', ['-c', 'sandbox_mode="read-only"'], ''],
  ['a permission profile', [], 'default_permissions = ":read-only"'],
  ['a config profile', ['--profile', 'careful'], ''],
] as const)('codex stays read-only if %s says so', async ([, args, config], { box, model, install }) => {
  install('codex', [...NEVER_ASKS, ...args], { config });
  box.write(join(box.home, '.codex/careful.config.toml'), 'sandbox_mode = "read-only"\n');

  expect(await runs(box, model, 'touch new.txt')).toMatch(/read-only file system/i);
});

test("codex's commands find its own tools beside the pane's", async ({ box, model, install }) => {
  install('codex', NEVER_ASKS);
  box.script('mine', 'echo heron');

  expect(await runs(box, model, 'mine | rg -c heron | sed "s/^/matches: /"')).toContain('matches: 1');
});

test("codex's sandbox keeps the user's folders, gaining no others", async ({ box, model, install }) => {
  const [theirs, other] = [join(box.folder, 'theirs/file'), join(box.folder, 'other/file')];
  for (const file of [theirs, other]) box.write(file, '');
  install('codex', NEVER_ASKS, { config: `sandbox_workspace_write.writable_roots = ["${join(theirs, '..')}"]` });
  const files = [theirs, other, join(box.repo, 'app.txt')];

  await runs(box, model, tryWriting(...files));

  expect(files.filter((path) => wasWritten(box, path))).toEqual([theirs]);
});
