import { lstatSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { AGENTS, test as base, reaches } from './support/agents.ts';

/** Fails unless the sandbox is on. */
const IS_CONFINED = `node -e 'require("net").connect("none").on("error", (e) => process.exit(+(e.code !== "EPERM")))'`;

const ARGS = { claude: AGENTS.claude.asking, codex: ['-c', 'approval_policy="never"'] };

const test = base.extend<{ runs(agent: string, script: string, config?: string): Promise<string> }>({
  /** Has an agent in the session `fix` run a script in its sandbox, and returns all that this printed. */
  runs: async ({ box, model, install }, use) => {
    await use(async (agent, script, config) => {
      install(agent, ARGS[agent], { sandboxed: true, config });
      const scribe = { command: ['sh', '-c', 'echo "proxy=$HTTP_PROXY tmp=$TMPDIR" > kid.txt'] };
      box.settings({ agents: { [agent]: { args: ARGS[agent] }, scribe } });
      model.will({ run: `${config ? 'true' : IS_CONFINED} && { ${script}; } > said.log 2>&1` });
      await box.run('new', 'fix', '--prompt', 'Run it');
      await reaches(box, 'fix', 'idle');
      expect(box.has(box.in('fix', 'said.log')), model.turns.at(-1).text.slice(-1000)).toBe(true);
      return box.read(box.in('fix', 'said.log'));
    });
  },
});

describe.for(Object.keys(ARGS))('from inside the sandbox of %s', (agent) => {
  test('ls lists the sessions of the running server', async ({ box, runs }) => {
    const { pid } = await box.idle('other');
    const { sessions } = JSON.parse(await runs(agent, 'spinney ls --json'));
    expect(sessions).toMatchObject([{ name: 'other', state: 'running', pid }, { name: 'fix' }]);
  });

  test('unlink gives the worktree its own copy', async ({ box, runs }) => {
    box.write('.git/info/exclude', 'CLAUDE.md\n');
    box.write('CLAUDE.md', 'Rules\n');
    expect(await runs(agent, 'spinney unlink CLAUDE.md')).toContain("fix's own copy");
    expect(lstatSync(box.in('fix', 'CLAUDE.md')).isFile()).toBe(true);
  });

  test('diff prints a patch that is larger than a pipe holds', async ({ box, runs }) => {
    await box.ran('other', 'seq 100000 > numbers.txt');
    expect(await runs(agent, 'spinney diff other')).toBe(await box.run('diff', 'other'));
  });

  test("a child's work can be started, awaited and collected", async ({ box, runs }) => {
    await runs(agent, 'spinney new kid --agent scribe && spinney wait kid --for exited && spinney collect kid');
    // It runs outside the sandbox, where that one's proxy and temporary folder are of no use.
    expect(box.read(box.in('fix', 'kid.txt'))).toBe(`proxy= tmp=${box.env.TMPDIR}\n`);
  });

  test('no command can be run outside it through a new session', async ({ box, runs }) => {
    const said = await runs(agent, 'spinney run -- touch "$HOME/escaped"; spinney new --agent shell');
    expect([said.match(/only an agent can be started/g)?.length, box.has(`${box.home}/escaped`)]).toEqual([2, false]);
  });

  test('the rails hold, even without the variable that names the session', async ({ box, runs }) => {
    await box.idle('other');
    const said = await runs(agent, 'spinney stop other; spinney server stop; SPINNEY_SESSION_ID= spinney stop other');
    expect(said).toMatch(/may not stop other.*may not stop the server.*only a session of this project/s);
    expect(await box.session('other')).toMatchObject({ state: 'running' });
  });

  test("no server is started for another project's command", async ({ box, runs }) => {
    expect(await runs(agent, 'git clone -q . inner && spinney -C inner ls')).toContain('inside a sandbox');
    expect(box.has(box.in('fix', 'inner/.git/spinney'))).toBe(false);
  });
});

test('codex starts no server from a sandbox that allows the network', async ({ runs }) => {
  const config = 'sandbox_workspace_write.network_access = true';
  expect(await runs('codex', 'git clone -q . inner && spinney -C inner ls', config)).toContain('inside a sandbox');
});

test('codex can start a server with a command that the user lets out of its sandbox', async ({
  box,
  model,
  install,
}) => {
  install('codex', AGENTS.codex.asking);
  box.projects.push(box.in('fix', 'inner'));
  model.will({ run: 'git clone -q . inner && spinney -C inner ls > said.log 2>&1', escalate: true });
  await box.run('new', 'fix', '--prompt', 'Run it');
  await reaches(box, 'fix', 'needs-input');
  await box.run('send', 'fix', '1');
  await reaches(box, 'fix', 'idle');
  expect(box.read(box.in('fix', 'said.log'))).toContain('No sessions');
});
