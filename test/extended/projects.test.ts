import { cpSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { askIn, namesIn, paneIn, projectWith } from '../support/projects.ts';
import { SPINNEY } from '../support/sandbox.ts';
import { expectRefusal, test } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';

async function listAll(box, cwd = box.home) {
  const { code, stdout, stderr } = await box.attempt(['ls', '--all', '--json'], { cwd });
  expect(code).toBe(0);
  const { sessions, projects } = JSON.parse(stdout);
  return { names: sessions.map(({ projectName, name }) => `${projectName}/${name}`), sessions, projects, stderr };
}

/** Runs `during` while that project's server is frozen. */
async function whileFrozen<T>(box, root: string, during: () => Promise<T>) {
  const { project } = await box.servers(root);
  process.kill(project, 'SIGSTOP');
  return during().finally(() => process.kill(project, 'SIGCONT'));
}

describe('ls --all', () => {
  test('lists every project from any folder, the one here first', async ({ box }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    expect((await listAll(box)).sessions).toMatchObject([
      { project: blog, name: 'feed' },
      { project: box.repo, name: 'cart' },
    ]);
    expect(await box.run('ls', '--all')).toMatch(/^PROJECT +NAME .*\nshop +cart +running .*\nblog +feed +running/);
  });

  test('finds sessions that have no server, and starts none for a project without sessions', async ({ box }) => {
    const [blog, empty] = [await projectWith(box, 'blog', 'feed'), box.addProject('empty')];
    await namesIn(box, empty);
    await Promise.all([blog, empty].map((root) => box.run('-C', root, 'server', 'stop')));
    expect((await listAll(box)).names).toEqual(['blog/feed']);
    expect((await box.servers(empty)).project).toBeUndefined();
  });

  test('leaves out a project whose server is frozen, and says so', async ({ box }) => {
    await box.idle('cart');
    await whileFrozen(box, await projectWith(box, 'blog', 'feed'), async () => {
      expect(await listAll(box)).toMatchObject({
        names: ['shop/cart'],
        projects: [{ name: 'blog', state: 'offline' }, { name: 'shop' }],
        stderr: expect.stringMatching(/blog.*did not answer/),
      });
    });
  });

  test('tells once of a project that has gone, and does not make its folder again', async ({ box }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    await box.run('-C', blog, 'server', 'stop');
    renameSync(blog, `${blog}-moved`);
    expect(await listAll(box)).toMatchObject({ names: ['shop/cart'], stderr: expect.stringMatching(/blog.*moved/) });
    expect(await listAll(box)).toMatchObject({ names: ['shop/cart'], stderr: '' });
    expect(box.has(blog)).toBe(false);
  });

  test('passes over a damaged entry in the list of projects', async ({ box }) => {
    await box.idle('cart');
    box.write(join(box.home, '.local/state/spinney/known/0123456789ab.json'), '{"version":1,"project":');
    expect((await listAll(box)).names).toEqual(['shop/cart']);
  });
});

test('-C gives another project nothing that leads into this one', async ({ box }) => {
  const blog = box.addProject('blog');
  const command = ['sh', '-c', 'echo "[$DB] $MINE"; cat'];
  await box.attempt(['-C', blog, 'new', 'feed', '--', ...command], { env: { DB: join(box.repo, 'db'), MINE: 'kept' } });
  await eventually(async () => expect(await paneIn(box, blog, 'feed')).toBe('[] kept'));
});

describe('the UI', () => {
  test('shows a project that gets its first session meanwhile, and types into it', async ({ box, open }) => {
    await box.idle('cart');
    const ui = await open();
    const blog = await projectWith(box, 'blog', 'feed');
    await ui.sees('feed');
    ui.press('2');
    ui.type('hello\r');
    await ui.sees(/hello[\s\S]*hello/);
    expect([await paneIn(box, blog, 'feed'), await box.pane('cart')]).toEqual(['hello\nhello', '']);
  });

  test("gives tiles to the focus's project, or by a key to all", async ({ box, open }) => {
    await box.idle('cart');
    await box.ask('send', { session: 'cart', text: 'apples', enter: false });
    const blog = await projectWith(box, 'blog', 'feed');
    await askIn(box, blog, 'send', { session: 'feed', text: 'essays', enter: false });
    const ui = await open();
    await ui.sees('feed', 'apples');
    expect(ui.text).not.toContain('essays');
    ui.press('2');
    await ui.sees('essays');
    await ui.loses('apples');
    ui.press('g');
    await ui.sees('essays', 'apples');
  });

  test("tells a session from its twin in a copy of the repository, and undoes the twin's discard", async ({
    box,
    open,
  }) => {
    await box.ask('new', { name: 'twin', command: ['cat'], plain: true });
    await box.run('server', 'stop');
    const copy = join(box.folder, 'copy');
    cpSync(box.repo, copy, { recursive: true, verbatimSymlinks: true });
    box.projects.push(copy);
    await namesIn(box, copy);
    const ui = await open();
    await ui.sees(/twin[\s\S]*copy[\s\S]*twin/);
    for (const key of '2x') ui.press(key);
    await ui.sees('copy/twin?');
    ui.type('y');
    await eventually(async () => expect(await namesIn(box, copy)).toEqual([]));
    expect(await namesIn(box, box.repo)).toEqual(['twin']);
    ui.press('u');
    await ui.sees('Undo what?', 'copy/twin');
    ui.type(KEY.enter);
    await eventually(async () => expect(await namesIn(box, copy)).toEqual(['twin']));
  });

  test('merges marked sessions, each into its own project, and asks for trust where it is needed', async ({
    box,
    open,
  }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    box.write(box.in('cart', 'cart.txt'), 'x\n');
    box.write(join(blog, '.spinney/worktrees/feed/feed.txt'), 'x\n');
    box.write(join(blog, '.spinney/project.json'), JSON.stringify({ checkCommand: 'ls feed.txt' }));
    const ui = await open();
    await ui.sees('feed');
    for (const key of '1*2*m') ui.press(key);
    await ui.sees('Merge 2 sessions', 'Each project lands its own', 'ls feed.txt');
    ui.type('y');
    await ui.sees('Trust .spinney/project.json in blog?');
    ui.type('y');
    await eventually(() => expect(box.has(join(blog, 'feed.txt'))).toBe(true));
    expect(['cart.txt', 'feed.txt', join(blog, 'cart.txt')].map((file) => box.has(file))).toEqual([true, false, false]);
  });

  test('gives each project the message that was written for its session', async ({ box, open }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    box.write(box.in('cart', 'cart.txt'), 'x\n');
    box.write(join(blog, '.spinney/worktrees/feed/feed.txt'), 'x\n');
    const ui = await open();
    await ui.sees('feed');
    for (const key of '2*1*m') ui.press(key);
    await ui.sees(/edit message +Add feed.txt/);
    ui.type('e', ' at last', KEY.enter, 'y');
    const latest = (project: string) => box.git('-C', project, 'log', '-1', '--format=%s');
    await eventually(() => expect([blog, box.repo].map(latest)).toEqual(['Add feed.txt at last', 'Add cart.txt']));
  });

  test("checks the focused session's project, with that project's command", async ({ box, open }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    box.write(join(blog, '.spinney/worktrees/feed/feed.txt'), 'x\n');
    box.write(join(blog, '.spinney/project.json'), JSON.stringify({ checkCommand: '! ls feed.txt' }));
    const ui = await open();
    await ui.sees('feed');
    for (const key of '2V') ui.press(key);
    await ui.sees('Trust .spinney/project.json in blog?');
    ui.type('y');
    await ui.sees('feed fails on main');
    ui.type('F');
    await ui.sees('Asked the agent of blog/feed');
  });

  test("starts a session in the project that is chosen, without this one's folder or tools", async ({ box, open }) => {
    const blog = box.addProject('blog');
    await namesIn(box, blog);
    const own = { VIRTUAL_ENV: join(box.repo, '.venv'), PATH: `${box.repo}/bin:${box.bin}`, MINE: 'kept' };
    const ui = await open({ cwd: join(box.repo, 'src'), env: own });
    ui.press('n');
    await ui.sees('New session in shop');
    ui.type(KEY.up, 'b');
    await ui.sees('New session in blog');
    ui.type(KEY.enter);
    await ui.sees('┃$');
    ui.type('echo "at $(dirname "$PWD") [$VIRTUAL_ENV] $MINE"; echo "$PATH" | grep -c shop/\r');
    await ui.sees(`at ${blog}/.spinney/worktrees [] kept`, /┃0$/m);
  });

  test("gives another project's editor nothing that leads into this one", async ({ box, open }) => {
    box.script('code', 'echo "[$DB]" > "$HOME/opened"');
    await projectWith(box, 'blog', 'feed');
    const ui = await open({ env: { EDITOR: 'code', DB: `sqlite:///${box.repo}/dev.db` } });
    await ui.sees('feed');
    for (const key of '1e') ui.press(key);
    await eventually(() => expect(box.read(join(box.home, 'opened'))).toBe('[]\n'));
  });

  test('can undo in a project whose last session has gone', async ({ box, open }) => {
    const blog = await projectWith(box, 'blog', 'feed');
    box.write(join(blog, '.spinney/worktrees/feed/feed.txt'), 'x\n');
    await askIn(box, blog, 'discard', { session: 'feed', confirmed: true });
    const ui = await open();
    ui.press('u');
    await ui.sees('Undo what?', 'blog/feed');
  });

  test('opens on all projects outside a repository', async ({ box, open }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    await box.ask('send', { session: 'cart', text: 'apples', enter: false });
    await askIn(box, blog, 'send', { session: 'feed', text: 'essays', enter: false });
    const ui = await open({ cwd: box.home });
    await ui.sees('apples', 'essays');
  });

  test('is refused outside a repository while there is no project', async ({ box }) => {
    expectRefusal(await box.attempt([], { cwd: box.home }), 'is not in a git repository', 'git init');
  });

  test('works while another project is frozen, and shows that once it answers', async ({ box, open }) => {
    await box.idle('cart');
    const ui = await whileFrozen(box, await projectWith(box, 'blog', 'feed'), async () => {
      const opened = await open();
      opened.type('hello\r');
      opened.press('u');
      await opened.sees(/hello[\s\S]*hello/, 'nothing to undo');
      return opened;
    });
    await ui.sees('feed');
  });

  test("leaves another project's server stopped, until a key needs it", async ({ box, open }) => {
    await box.idle('cart');
    const blog = await projectWith(box, 'blog', 'feed');
    const ui = await open();
    await ui.sees('feed');
    await box.run('-C', blog, 'server', 'stop');
    await ui.sees('offline');
    expect((await box.servers(blog)).project).toBeUndefined();
    for (const key of '2r') ui.press(key);
    await ui.loses('offline');
    await ui.loses('Starting');
    ui.type('back\r');
    await ui.sees(/back[\s\S]*back/);
  });

  test('does not show the project in whose pane it runs', async ({ box }) => {
    const blog = await projectWith(box, 'blog', 'feed');
    await projectWith(box, 'wiki', 'pages');
    await box.ask('new', { name: 'outer', command: ['node', SPINNEY, '-C', blog], size: { columns: 120, rows: 30 } });
    await eventually(async () => expect(await box.pane('outer')).toContain('pages'));
    expect(await box.pane('outer')).not.toContain('outer');
  });
});
