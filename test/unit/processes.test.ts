import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished } from 'vitest';
import { birthOf, foregroundOf, HAS_PROC, isStillRunning, signal } from '../../src/base/processes.ts';
import { endFamily } from '../../src/sessions/process-tree.ts';
import { listGitProcesses, startedByGit } from '../../src/worktree/git-processes.ts';
import { eventually } from '../support/eventually.ts';
import { letGo, WAIT, waiting } from '../support/landing.ts';
import { isRunning, need, test } from '../support/scenario.ts';

// Linux has `ps` and `lsof` too, so it runs the code for macOS beside its own.
describe.for(HAS_PROC ? ['/proc', 'ps'] : ['ps'])('by way of %s', (way) => {
  const hasProc = way === '/proc';

  test('a process is known by its id and its birth together', async ({ box, skip }) => {
    if (!hasProc) need(box, 'ps', skip);
    const child = spawn('cat', { env: box.env });
    const birth = birthOf(child.pid, hasProc);
    expect([birth, 'another'].map((each) => isStillRunning(child.pid, each, hasProc))).toEqual([true, false]);
    child.stdin.end();
    await once(child, 'exit');
    expect([birthOf(child.pid, hasProc), isStillRunning(child.pid, birth, hasProc)]).toEqual([undefined, false]);
  });

  test('a running git is found with its group and its folder', async ({ box, skip }) => {
    if (!hasProc) for (const program of ['ps', 'lsof']) need(box, program, skip);
    const git = spawn('git', ['cat-file', '--batch'], { cwd: box.repo, env: box.env, detached: true });
    onTestFinished(() => void git.stdin.end());
    const found = (await listGitProcesses(hasProc)).find(({ pid }) => pid === git.pid);
    expect(found).toMatchObject({ group: git.pid, cwd: box.repo, args: expect.arrayContaining(['cat-file']) });
  });

  test("what a server's git has started is found, and nothing else of the server's", async ({ box, skip }) => {
    if (!hasProc) need(box, 'ps', skip);
    box.hook('pre-commit', WAIT);
    const script = 'git commit --allow-empty -m Slow & cat; wait';
    const server = spawn('sh', ['-c', script], { cwd: box.repo, env: box.env, detached: true });
    const hook = await waiting(box);
    const [first, ...rest] = await startedByGit(server.pid, hasProc);
    letGo(box);
    server.stdin.end();
    await once(server, 'exit');
    expect([first.pid, rest.filter(({ parent }) => parent !== hook)]).toEqual([hook, []]);
  });

  test("a shell's orphaned job and its daemons end with it, and no one else", async ({ box, terminal, skip }) => {
    if (!hasProc) for (const program of ['ps', 'lsof']) need(box, program, skip);
    const folder = join(box.folder, 'café \\ ü');
    mkdirSync(folder);
    const daemon = (cwd: string, OWNER: string): number => {
      const options = { cwd, env: { OWNER }, detached: true, stdio: 'ignore' } as const;
      const child = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'], options);
      onTestFinished(() => void child.kill());
      return child.pid;
    };
    const [ours, elsewhere, anothers] = [daemon(folder, 'me'), daemon(box.repo, 'me'), daemon(folder, 'me2')];

    // The job has a process group of its own, and its parent is gone.
    const script = `set -m; sh -c 'trap "" HUP; sleep 600 & echo "job $!."'; sh -c 'echo "front $$."; exec cat'; :`;
    const shell = terminal(['sh', '-c', script]);
    await shell.sees(/front \d+\./);
    const [job, front] = shell.text.match(/\d+/g).map(Number);
    onTestFinished(() => void (isRunning(job) && signal(job, 'SIGKILL')));
    const { pid } = shell.pty;
    await eventually(() => expect(foregroundOf(pid, hasProc)).toBe(front));

    const family = { leader: { pid, birth: birthOf(pid, hasProc) }, strays: { variable: 'OWNER=me', folder } };
    expect(await endFamily(family, hasProc)).toEqual([]);
    expect([pid, job, front, ours, elsewhere, anothers].filter(isRunning)).toEqual([elsewhere, anothers]);
  });
});
