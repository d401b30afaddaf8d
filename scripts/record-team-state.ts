// As record-state.ts, for what is stored of pull requests and of others' branches and worktrees. It runs the real gh:
// sh test/agents/offline.sh npx tsx scripts/record-team-state.ts test/scenarios/NAME.json
import { ok } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { GITHUB } from '../test/forge/support/github.ts';
import { ScriptedForge } from '../test/forge/support/scripted-forge.ts';
import { serve } from '../test/forge/support/serve.ts';
import { eventually } from '../test/support/eventually.ts';
import { commitFile } from '../test/support/landing.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { record } from '../test/support/stored.ts';

/** One from an issue, with a failed check and a thread, and one that has been squashed and worked on since. */
async function propose(box: Sandbox, forge: ScriptedForge): Promise<void> {
  await box.run('new', 'failing', '--issue', `${forge.addIssue().number}`, '--yes', '--agent', 'quiet');
  await box.idle('squashed');
  for (const name of ['failing', 'squashed']) {
    commitFile(box, `${name}.txt`, name);
    await box.run('push', name, '--pr');
  }
  const [failing, squashed] = forge.pullRequests;
  forge.addCheck(failing, 'test', 'failed', 'Expected 2');
  forge.addThread(failing, 'Why?', { file: 'failing.txt' });
  forge.merge(squashed);
  await box.run('pr', 'failing');
  commitFile(box, 'later.txt', 'squashed');
}

async function useOthers(box: Sandbox, forge: ScriptedForge): Promise<void> {
  const from = forge.fork('stranger');
  forge.commit('main', { 'forked.txt': 'forked\n' }, { from });
  const { number } = forge.addPullRequest({ branch: 'main', from });
  await box.run('new', 'forked', '--pr', `${number}`, '--no-setup', '--', 'cat');
  for (const name of ['adopted', 'discarded']) {
    box.git('worktree', 'add', '--quiet', '-b', name, `.claude/worktrees/${name}`);
    box.write(`.claude/worktrees/${name}/${name}.txt`, 'mine\n');
    await box.run('adopt', `.claude/worktrees/${name}`, '--', 'cat');
  }
  await box.run('discard', 'discarded', '--yes');
  box.write('app.txt', 'half done\n');
  await box.run('new', 'copied', '--with-changes', '--', 'cat');
}

const box = new Sandbox();
const forge = new ScriptedForge(box, GITHUB.host, GITHUB.headRefOf);
const stop = await serve(box, GITHUB, forge);
try {
  box.allow('gh');
  box.script('quiet', 'cat');
  box.settings({ agents: { quiet: { promptArgs: ['{prompt}'] } } });
  await propose(box, forge);
  await useOthers(box, forge);
  await box.run('server', 'stop');
  await eventually(async () => ok(!(await box.servers()).project));
  writeFileSync(process.argv[2], record(box));
} finally {
  stop();
  await box.dispose();
}
