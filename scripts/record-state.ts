// Has this checkout's build write every kind of state file, and saves the lot for test/scenarios/upgrade.test.ts.
// Run it at a release that stores something new: npx tsx scripts/record-state.ts test/scenarios/NAME.json
import { ok } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../src/client/connect.ts';
import { connectIfRunning } from '../src/client/project-server.ts';
import { fromSaved, toSaved } from '../src/tui/app/saved-state.ts';
import { locateProject } from '../src/worktree/project/locate.ts';
import { eventually } from '../test/support/eventually.ts';
import { WAIT, waiting } from '../test/support/landing.ts';
import { Puppet } from '../test/support/puppet.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { sh } from '../test/support/setting-up.ts';
import { Sshd } from '../test/support/sshd.ts';
import { record } from '../test/support/stored.ts';
import { start } from '../test/support/tasks.ts';

async function startAgent(box: Sandbox): Promise<void> {
  Puppet.install(box, 'claude');
  const agent = new Puppet(box, 'agent');
  await agent.start('new', 'agent', '--prompt', 'Fix it');
  const conversation = { session_id: 'talk-1', transcript_path: join(box.repo, 'notes/talk-1.jsonl') };
  box.write(conversation.transcript_path, '{}\n');
  await agent.hook('UserPromptSubmit', conversation);
  const write = { cwd: box.in('agent'), tool_name: 'Write', tool_input: { file_path: join(box.repo, 'app.txt') } };
  await agent.hook('PreToolUse', write, 'guard');
  await agent.does('spinney new child -- cat');
}

/** Two turns, with a review between them. Then a file is reverted, and all of it is rewound. */
async function rewindAgent(box: Sandbox): Promise<void> {
  const session = 'rewound';
  const agent = new Puppet(box, session);
  await agent.start('new', session);
  const conversation = { session_id: 'talk-2', transcript_path: join(box.repo, 'notes/talk-2.jsonl') };
  box.write(conversation.transcript_path, '');
  const turn = async (prompt: string, script: string): Promise<void> => {
    await agent.hook('UserPromptSubmit', { ...conversation, prompt, prompt_id: prompt });
    await box.ask('checkpoints', { session });
    await agent.does(script);
    await agent.hook('Stop', { ...conversation, prompt_id: prompt });
  };
  await turn('First', 'echo 1 > a; git add a; git commit -qm A; echo 2 > b; git add b; mkdir notes; echo 3 > notes/c');
  const [{ path, version }] = (await box.ask('diff', { session })).files;
  await box.ask('viewed', { session, mark: { path, version, isViewed: true } });
  const reviewing = box.ask('sendReview', { session, text: '!' });
  await eventually(() => ok(agent.input.includes('\r')));
  await turn('Second', 'echo 4 > d; echo 5 > e');
  await reviewing;
  await box.ask('revert', { session, path: 'e' });
  await box.run('rewind', session, '--turn', '0');
}

/** A turn that has used tokens and that no one has seen, with a shell beside it. */
async function finishTurn(box: Sandbox): Promise<void> {
  const agent = new Puppet(box, 'counted');
  await agent.start('new', 'counted');
  const conversation = { session_id: 'talk-3', transcript_path: join(box.repo, 'notes/talk-3.jsonl') };
  box.write(conversation.transcript_path, '');
  await agent.hook('UserPromptSubmit', conversation);
  const message = { id: 'm1', content: [], usage: { input_tokens: 100, output_tokens: 20 } };
  const reply = { type: 'assistant', timestamp: new Date().toISOString(), message };
  box.write(conversation.transcript_path, `${JSON.stringify(reply)}\n`);
  await agent.hook('Stop', { ...conversation, last_assistant_message: 'All done.' });
  await eventually(async () => ok((await box.session('counted')).usage));
  await box.ask('new', { in: 'counted', split: 'shell', agent: 'shell' });
}

async function endSessions(box: Sandbox): Promise<void> {
  await box.ran('trashed', 'echo 1 > one.txt; git add .; git commit -qm One; mkdir notes; echo plan > notes/plan.md');
  await box.ran('merged', 'echo merged > merged.txt');
  await box.ran('failed', 'echo edit >> app.txt; echo bad > bad.txt; echo Last words; exit 3');
  await box.attempt(['merge', 'merged', 'failed']);
  await box.run('discard', 'trashed', '--yes');
  await box.run('rename', 'failed', 'renamed');
}

/** A failed check, and a merge that waits for its session. */
async function checkAndWait(box: Sandbox): Promise<void> {
  await box.attempt(['check', 'renamed']);
  await box.run('check', '--ahead', 'on');
  await box.idle('waiter');
  await box.run('merge', 'waiter', '--when-ready');
}

/** A task that follows a session, one that follows that task, and one that was dropped. */
async function queueTasks(box: Sandbox): Promise<void> {
  await box.run('new', 'next', '--after', 'waiter', '--agent', 'claude', '--model', 'opus', '--prompt', 'Go on');
  for (const name of ['last', 'dropped']) await box.run('new', name, '--after', 'next', '--', 'cat');
  await box.run('discard', 'dropped');
}

/** Two sessions whose lockfiles conflict, landed as one stack. */
async function remakeLockfile(box: Sandbox): Promise<void> {
  const names = ['left', 'right'];
  const lock = 'npm install --package-lock-only --offline';
  box.allow('npm');
  box.write('package.json', '{ "name": "shop" }\n');
  for (const name of names) box.write(`${name}/package.json`, JSON.stringify({ name, version: '1.0.0' }));
  sh(box, lock);
  box.commit('Packages');
  for (const name of names) {
    await box.idle(name, '--no-setup');
    sh(box, `${lock} ./${name}`, box.in(name));
  }
  await box.run('merge', ...names, '--no-check');
}

/** Enough for the oldest entries to move to a page of their own. */
async function lengthenHistory(box: Sandbox): Promise<void> {
  await box.ran('oldest', 'echo old > old.txt');
  await box.run('discard', 'oldest', '--yes');
  for (let index = 0; !box.has('.git/spinney/history'); index++) {
    await box.idle(`empty-${index}`, '--no-setup');
    await box.run('discard', `empty-${index}`);
  }
}

/** What only a UI, or a client on another machine, would ask for. */
async function callServer(box: Sandbox): Promise<void> {
  const client = await connectIfRunning(join(box.repo, '.git/spinney'), box.env);
  const comment = { id: 'c1', path: 'app.txt', line: 11, quote: ['+edit'], text: 'Why?' };
  await client.call('comments', { session: 'renamed', save: [comment] });
  const viewer = await connect((await locateProject(box.repo, box.env)).project, box.env);
  await viewer.call('terminal', { appearance: { background: 'rgb:1212/3434/5656' } }).finally(() => viewer.close());
  const { id } = await box.session('renamed');
  const unsent = { unsent: { first: 'Half a thought' }, replies: { [id]: 'Half a reply' } };
  const layout = { focus: id, zoomed: true, numbers: { [id]: { number: 7 } }, ...unsent };
  await client.call('saveLayout', { layout: toSaved(fromSaved(layout)) });
  await client.call('new', { name: 'once', plain: true, command: ['cat'] }, { once: 'abcdef12' });
  client.close();
}

/** A swarm that a power cut has left with one task done, one cut off and one waiting. */
async function cutOffSwarm(box: Sandbox): Promise<void> {
  const tasks = [
    { name: 'done', command: 'echo Done; echo 1 >> done.txt' },
    { name: 'half', command: `echo try >> half.txt; ${WAIT}`, needs: 'done' },
    { name: 'rest', command: 'cat done.txt half.txt > rest.txt', needs: 'half' },
  ];
  box.write('notes/tasks.json', JSON.stringify({ tasks }));
  const { child, read } = start(box, 'swarm', 'notes/tasks.json', '--merge');
  await waiting(box);
  child.kill('SIGKILL');
  await read();
  await box.cutPower();
  // So that no server's claim or socket is on record.
  await box.run('ls');
  await eventually(async () => ok(!(await box.servers()).project));
}

const box = new Sandbox();
const sshd = await Sshd.start(box);
try {
  box.write('.env', 'SECRET=1\n');
  box.write('.spinney/project.json', JSON.stringify({ setupCommand: 'true', checkCommand: '! cat bad.txt' }));
  box.commit('Settings');
  await box.run('trust');
  await lengthenHistory(box);
  await startAgent(box);
  box.script('racer', 'echo "$SPINNEY_SESSION" > answer.txt');
  box.settings({ agents: { racer: { promptArgs: ['{prompt}'] } } });
  await box.run('race', '--prompt', 'Answer', '--agent', 'racer', '--agent', 'racer');
  await rewindAgent(box);
  await finishTurn(box);
  await endSessions(box);
  await checkAndWait(box);
  await queueTasks(box);
  await remakeLockfile(box);
  await callServer(box);
  await sshd.add();
  await box.run('new', 'far', '--host', 'box', '--', 'cat');
  await box.run('server', 'stop');
  await cutOffSwarm(box);
  writeFileSync(process.argv[2], record(box, sshd.remote));
} finally {
  await sshd.dispose();
  await box.dispose();
}
