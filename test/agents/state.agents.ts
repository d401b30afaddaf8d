import { describe, expect } from 'vitest';
import { expectRefusal } from '../support/scenario.ts';
import { KEY } from '../support/screen.ts';
import { AGENTS, allBut, interrupt, reaches, shows, test } from './support/agents.ts';

const MODEL_MENU = /select (a )?model|Search models/i;

describe.for(Object.keys(AGENTS))('%s', (agent) => {
  test('has the right state after Esc, a permission given and one declined, and an API error', async ({
    box,
    model,
    install,
  }) => {
    install(agent, AGENTS[agent].asking, { relaunched: true });
    const press = (key: string) => box.run('send', 'fix', '--no-enter', key);
    await box.run('new', 'fix');
    await reaches(box, 'fix', 'idle');
    expect(await box.session('fix')).toMatchObject({ unseen: false, waitingSince: null });

    model.holds();
    await box.run('send', 'fix', 'Think for ever');
    expect((await box.session('fix')).state).toBe('working');
    await model.hears('Think for ever');
    await interrupt(box, 'fix', agent);
    await reaches(box, 'fix', 'idle');

    model.will({ run: 'touch allowed', escalate: true });
    const finish = model.holds();
    await box.run('send', 'fix', 'First line\n\n  second line, with "quotes" and $HOME');
    await reaches(box, 'fix', 'needs-input');
    expect(model.turns.at(-1).prompts.map((prompt) => prompt.trim())).toContain(
      'First line\n\n  second line, with "quotes" and $HOME',
    );
    expectRefusal(await box.attempt(['send', 'fix', 'no']), 'waiting for an answer', 'spinney capture fix');
    // opencode's choices have no numbers.
    await box.run('send', 'fix', agent === 'opencode' ? '' : '1');
    await reaches(box, 'fix', 'working');
    finish();
    await reaches(box, 'fix', 'idle');
    expect(box.has(box.in('fix', 'allowed'))).toBe(true);

    model.will({ run: 'touch declined', escalate: true });
    await box.run('send', 'fix', 'Look at @app.txt');
    await reaches(box, 'fix', 'needs-input');
    await press(KEY.esc);
    await reaches(box, 'fix', 'idle');
    expect(box.has(box.in('fix', 'declined'))).toBe(false);

    model.will({ fail: 'Nope' });
    await box.run('send', 'fix', 'It is in C:\\temp\\');
    await shows(box, 'fix', 'Nope');
    await reaches(box, 'fix', 'idle');
    expect(model.turns.at(-1).text).toContain('C:\\temp\\');

    await box.run('send', 'fix', '/model');
    await shows(box, 'fix', MODEL_MENU);
    expectRefusal(await box.attempt(['send', 'fix', 'Not for a menu']), 'fix', 'spinney capture fix');
    await shows(box, 'fix', MODEL_MENU);
  });
});

describe.for(allBut('opencode'))('%s', (agent) => {
  test('waits at its trust dialog, and gets its first prompt once when that is answered', async ({
    box,
    model,
    install,
  }) => {
    install(agent, AGENTS[agent].asking, { untrusted: true, relaunched: true });
    await box.run('new', 'fix', '--prompt', 'Only once');
    await reaches(box, 'fix', 'needs-input');
    // The prompt outlives a run that never got as far as it.
    await box.run('stop', 'fix');
    await box.run('resume', 'fix');
    await reaches(box, 'fix', 'needs-input');
    expect(model.turns).toEqual([]);

    if (agent === 'claude') {
      await box.run('send', 'fix', '--no-enter', KEY.down);
      await shows(box, 'fix', '❯ Yes');
    }
    await box.run('send', 'fix', '');
    await reaches(box, 'fix', 'idle');

    expect(model.turns).toHaveLength(1);
    expect(model.turns[0].prompts.filter((prompt) => prompt.includes('Only once'))).toHaveLength(1);
    expect(model.turns[0].text).toContain('"worktree-fix"');
  });
});
