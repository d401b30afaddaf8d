import { expect, onTestFinished } from 'vitest';
import { connectIfRunning } from '../../src/client/project-server.ts';
import { eventually } from '../support/eventually.ts';
import { expectRefusal, test } from '../support/scenario.ts';

/** Calls the running server, as the user or from a session's pane. */
async function clientOf(box, env = {}) {
  const client = await connectIfRunning(`${box.repo}/.git/spinney`, { ...box.env, ...env });
  onTestFinished(() => client.close());
  return client;
}

const refusal = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });

test('a renamed session keeps its folder, its branch, its program and its family', async ({ box }) => {
  const { id, pid } = await box.idle('amber');
  const other = await box.idle('other');
  const [user, agent] = [await clientOf(box), await clientOf(box, { SPINNEY_SESSION_ID: id })];
  await agent.call('new', { name: 'child', command: ['cat'] });
  const waiting = user.call('wait', { sessions: ['child'], state: 'exited' });

  expect(await box.run('rename', 'amber', 'login')).toBe(
    `Renamed amber to login. It stays on worktree-amber in ${box.in('amber')}\n`,
  );
  expect(await box.sessions()).toMatchObject([
    { name: 'login', id, pid, branch: 'worktree-amber', path: box.in('amber'), locked: true },
    { name: 'child', parent: 'login' },
    { name: 'other' },
  ]);

  // The old name still leads to it, for its own SPINNEY_SESSION and for agents that were told that name.
  expect(await user.call('capture', { session: 'amber' })).toMatchObject({ name: 'login' });
  expect(await user.call('new', { name: 'amber', reopen: true })).toMatchObject({ id });
  expect(await user.call('new', { name: 'login', reopen: true })).toMatchObject({ id });
  await expect(user.call('new', { name: 'amber' })).rejects.toMatchObject(refusal('name-taken', 'renamed to login'));
  await expect(user.call('new', { name: 'Login' })).rejects.toMatchObject(refusal('name-taken', 'already a session'));

  const rename = (client, session: string, name: string) => client.call('rename', { session, name });
  await expect(rename(user, 'login', 'OTHER')).rejects.toMatchObject(refusal('name-taken', '"other"'));
  await expect(rename(user, 'login', '../x')).rejects.toMatchObject(refusal('bad-name', 'cannot name'));
  await expect(rename(agent, 'other', 'mine')).rejects.toMatchObject(refusal('not-for-agents', 'rename other'));
  expect(await rename(agent, 'login', 'Login')).toMatchObject({ name: 'Login' });
  await rename(agent, 'child', 'kid');
  await agent.call('stop', { session: 'child' });
  expect(await waiting).toMatchObject({ sessions: [{ name: 'kid', state: 'stopped' }] });

  // A name that is given to another leads there from then on.
  await rename(user, 'other', 'child');
  expect(await user.call('new', { name: 'child', reopen: true })).toMatchObject({ id: other.id });
  await user.call('discard', { session: 'child', confirmed: false });
  await expect(user.call('stop', { session: 'child' })).rejects.toMatchObject(refusal('unknown-session', 'cleaned up'));

  // It held nothing, so an undo makes it anew. Its name has been taken again meanwhile.
  await rename(user, 'kid', 'child');
  expect(await user.call('undo', { merge: 'leave' })).toMatchObject({
    name: 'child-2',
    branch: 'worktree-other',
    path: other.path,
  });
  await user.call('discard', { session: 'child-2', confirmed: false });
  expect((await user.call('history', {})).entries).toMatchObject([{ name: 'child-2' }]);

  const plain = await user.call('new', { plain: true, command: ['cat'] });
  await rename(user, plain.name, 'logs');
  expect(await user.call('new', { plain: true, command: ['cat'] })).toMatchObject({ name: `${plain.name}-2` });
});

test('conflicts, the queue, races and the history follow a new name, also after a restart', async ({ box }) => {
  box.settings({ agents: { racer: { promptArgs: ['{prompt}'] } }, agent: 'racer' });
  box.script('racer', 'until test -e "$HOME/go"; do sleep 0.05; done; echo "$SPINNEY_SESSION" > app.txt');
  await box.idle('keeper');
  const user = await clientOf(box);
  const prompt = 'word '.repeat(20);
  const racing = user.call('race', { prompt, name: 'try', agents: [], count: 2 });
  await eventually(() => user.call('capture', { session: 'try-1' }));
  await expect(user.call('rename', { session: 'try-1', name: 'first' })).rejects.toMatchObject({ code: 'running' });
  box.write(`${box.home}/go`, '');
  await racing;

  await user.call('rename', { session: 'try-1', name: 'first' });
  expect(await box.session('try-2')).toMatchObject({ conflictsWith: ['first'] });
  await user.call('mergeAll', { sessions: ['first', 'try-2'], keep: true });
  await user.call('rename', { session: 'try-2', name: 'second' });
  expect((await user.call('queue', {})).items).toMatchObject([{ name: 'first' }, { name: 'second', state: 'failed' }]);

  await box.run('server', 'stop');
  expect((await box.json('queue')).items).toMatchObject([{ name: 'first' }, { name: 'second' }]);
  expectRefusal(await box.attempt(['merge', 'try-2']), 'second conflicts with main', 'spinney sync second', 3);
  await box.run('resume', 'keeper');
  const again = await clientOf(box);
  await again.call('rename', { session: 'first', name: 'winner' });
  expect((await again.call('history', {})).entries).toMatchObject([{ name: 'winner', cause: 'merge' }]);
  const [race] = (await again.call('races', {})).races;
  expect(race.contenders.map(({ name }) => name).sort()).toEqual(['second', 'winner']);
  expect(await again.call('undo', { merge: 'take-back' })).toMatchObject({ name: 'winner', path: box.in('try-1') });
});
