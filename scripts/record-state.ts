// Has this checkout's build write every kind of state file, and saves the lot for test/scenarios/upgrade.test.ts.
// Run it at a release that stores something new: npx tsx scripts/record-state.ts test/scenarios/NAME.json
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../src/client/connect.ts';
import { connectIfRunning } from '../src/client/project-server.ts';
import { fromSaved, toSaved } from '../src/tui/app/saved-state.ts';
import { locateProject } from '../src/worktree/project/locate.ts';
import { Puppet } from '../test/support/puppet.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { Sshd } from '../test/support/sshd.ts';
import { record } from '../test/support/stored.ts';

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

async function endSessions(box: Sandbox): Promise<void> {
  await box.ran('trashed', 'echo 1 > one.txt; git add .; git commit -qm One; mkdir notes; echo plan > notes/plan.md');
  await box.ran('merged', 'echo merged > merged.txt');
  await box.ran('failed', 'echo edit >> app.txt; echo bad > bad.txt; echo Last words; exit 3');
  await box.attempt(['merge', 'merged', 'failed']);
  await box.run('discard', 'trashed', '--yes');
  await box.run('rename', 'failed', 'renamed');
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
  const layout = { focus: (await box.session('renamed')).id, zoomed: true, unsent: { first: 'Half a thought' } };
  await client.call('saveLayout', { layout: toSaved(fromSaved(layout)) });
  await client.call('new', { name: 'once', plain: true, command: ['cat'] }, { once: 'abcdef12' });
  client.close();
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
  await endSessions(box);
  await callServer(box);
  await sshd.add();
  await box.run('new', 'far', '--host', 'box', '--', 'cat');
  await box.run('server', 'stop');
  writeFileSync(process.argv[2], record(box, sshd.remote));
} finally {
  await sshd.dispose();
  await box.dispose();
}
