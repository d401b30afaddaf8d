import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { AGENTS, interrupt, reaches, test } from './support/agents.ts';

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test('lands by itself only after a turn that it has finished', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    box.write('.spinney/project.json', '{ "checkCommand": "test ! -e begun || test -e fixed" }');
    await box.run('trust');
    const stands = (whenReady: object) =>
      eventually(async () => expect((await box.session('fix')).whenReady).toMatchObject(whenReady));
    await box.run('new', 'fix');
    await reaches(box, 'fix', 'idle');

    model.will({ run: 'touch begun' });
    model.holds();
    await box.run('merge', 'fix', '--when-ready');
    await box.run('send', 'fix', 'Think for ever');
    await eventually(() => expect(model.turns).toHaveLength(2));
    await interrupt(box, 'fix', agent);
    await stands({ state: 'gave-up', failures: 0 });

    await box.run('merge', 'fix', '--when-ready');
    model.will({ fail: 'Nope' });
    await box.run('send', 'fix', 'Go on');
    await stands({ state: 'held', reason: expect.stringMatching(/^Its turn (failed|ended in an error)/), failures: 0 });

    model.recovers();
    model.will({ say: 'Which file do you mean?' });
    await box.run('send', 'fix', 'Try again');
    await stands({ state: 'held', reason: 'Its turn ended in a question.', failures: 0 });

    model.will({ say: 'Done.' }, { run: 'touch fixed' }, { say: 'Fixed.' });
    await box.run('send', 'fix', 'Any');
    await box.run('queue', 'fix', '--wait');
    expect([box.has('begun'), box.has('fixed')]).toEqual([true, true]);
  });
});
