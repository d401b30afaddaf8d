import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { HOOK_TIMEOUT_SECONDS } from '../../src/agents/hooks.ts';
import { eventually } from '../support/eventually.ts';
import { agentIn, type Caller } from '../support/guard.ts';
import type { Result, Sandbox } from '../support/sandbox.ts';
import { isRunning, test } from '../support/scenario.ts';

const TOO_LATE = { code: 2, stdout: '', stderr: expect.stringContaining('took too long') };

/** Calls the guard as an agent does, which waits for the end of the output too. With no payload, stdin stays open. */
async function hook(agent: Caller, payload?: object, program = 'spinney-hook'): Promise<Result> {
  const bin = join(agent.stateDir, 'bin');
  const env = { ...agent.env, SPINNEY_HOOK: join(bin, 'spinney-hook') };
  const child = spawn(join(bin, program), ['guard'], { cwd: agent.worktree, env });
  if (payload) child.stdin.end(JSON.stringify(payload));
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

const pidIn = (box: Sandbox, file: string) =>
  eventually(() => Number(box.read(join(box.home, file))) || expect.fail(`${file} is empty`));

/** A session whose hook has a clock that runs out when the test says so. */
async function agentWithClock(box: Sandbox): Promise<[Caller, () => Promise<void>]> {
  const agent = await agentIn(box);
  await box.until('running', 'a');
  execFileSync('mkfifo', [join(box.home, 'alarm')]);
  rmSync(join(box.bin, 'sleep'));
  box.script('sleep', 'echo $1 > "$HOME/seconds"; echo $$ > "$HOME/clock"; read ring < "$HOME/alarm"');
  box.script('noted-node', 'echo $$ > "$HOME/guard"; exec node "$@"');
  rmSync(join(agent.stateDir, 'bin/.node'));
  symlinkSync(join(box.bin, 'noted-node'), join(agent.stateDir, 'bin/.node'));
  const runOut = async () => {
    await Promise.all([pidIn(box, 'guard'), pidIn(box, 'clock')]);
    box.write(join(box.home, 'alarm'), '\n');
  };
  return [agent, runOut];
}

const STUCK: Record<string, (box: Sandbox, agent: Caller) => object | undefined> = {
  'stdin that never ends': () => undefined,
  'a read that blocks': (box, agent) => {
    execFileSync('mkfifo', [box.in('a', 'src/.git')]);
    return agent.payload('Write', { file_path: 'x' }, { cwd: box.in('a', 'src') });
  },
  'a glob that backtracks': (box, agent) => {
    box.write(box.in('a', 'a'.repeat(200)), '');
    return agent.payload('Bash', { command: `rm ${'*a'.repeat(30)}b` });
  },
};

test.for(Object.entries(STUCK))('a guard that is stuck on %s blocks the call', async ([, arrange], { box }) => {
  const [agent, runOut] = await agentWithClock(box);
  // The guard then finds its worktree by reading each `.git` above it.
  agent.env.SPINNEY_WORKTREE = undefined;
  const result = hook(agent, arrange(box, agent));
  await runOut();
  expect(await result).toEqual(TOO_LATE);
});

test('"spinney guard" in a pane has the same deadline', async ({ box }) => {
  const [agent, runOut] = await agentWithClock(box);
  const result = hook(agent, undefined, 'spinney');
  await runOut();
  expect(await result).toEqual(TOO_LATE);
});

test('a guard that is too late is ended', async ({ box }) => {
  const [agent, runOut] = await agentWithClock(box);
  await Promise.all([hook(agent), runOut()]);
  const guard = await pidIn(box, 'guard');
  await eventually(() => expect(isRunning(guard)).toBe(false));
});

test('the agent gets its answer even if the guard cannot be ended', async ({ box }) => {
  const [agent, runOut] = await agentWithClock(box);
  // Like a process on a hung disk, this child outlives the signal with the guard's output open.
  execFileSync('mkfifo', [join(box.home, 'disk')]);
  box.script('noted-node', 'cat "$HOME/disk" & echo $$ > "$HOME/guard"; wait');
  const [result] = await Promise.all([hook(agent), runOut()]);
  box.write(join(box.home, 'disk'), '');
  expect(result).toEqual(TOO_LATE);
});

test("the deadline comes well before the agents' own", async ({ box }) => {
  const [agent, runOut] = await agentWithClock(box);
  await Promise.all([hook(agent), runOut()]);
  expect(Number(box.read(join(box.home, 'seconds')))).toBeLessThanOrEqual(HOOK_TIMEOUT_SECONDS - 10);
});

test('a verdict in time reaches the agent unchanged', async ({ box }) => {
  const [agent] = await agentWithClock(box);
  for (const file_path of ['x', join(box.repo, 'a \\n %s ü.txt')]) {
    const payload = agent.payload('Write', { file_path });
    expect(await hook(agent, payload)).toEqual(agent.run(payload));
  }
});
