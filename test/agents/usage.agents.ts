import { mapValues } from 'es-toolkit';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import type { Sandbox } from '../support/sandbox.ts';
import { AGENTS, allBut, reaches, test } from './support/agents.ts';
import { type Reply, TOKENS } from './support/dialects.ts';

const SUBAGENT: Record<string, Reply> = {
  claude: { tool: 'Agent', input: { description: 'Look', prompt: 'Look around', subagent_type: 'general-purpose' } },
  codex: { tool: 'collaboration.spawn_agent', input: { task_name: 'look', message: 'Look around' } },
  gemini: { tool: 'invoke_agent', input: { agent_name: 'generalist', prompt: 'Look around' } },
};

/** What Claude Code makes of the scripted model's counts. */
const REPLY_USD = 0.007;

const replies = (count: number) => mapValues(TOKENS, (tokens) => tokens * count);

function has(box: Sandbox, name: string, fields: () => object) {
  return eventually(async () => expect(await box.session(name)).toMatchObject(fields()));
}

/** Only a subscriber has quotas. */
function subscribe(box: Sandbox): void {
  delete box.env.ANTHROPIC_API_KEY;
  box.env.CLAUDE_CODE_OAUTH_TOKEN = 'made-up-token';
}

describe.for(allBut('opencode', 'copilot'))('%s', (agent) => {
  test('has each reply counted once, through a subagent, a fork, a dead server, a rewind and a task', async ({
    box,
    model,
    install,
  }) => {
    install(agent, AGENTS[agent].automatic);
    if (agent === 'claude') subscribe(box);
    let elsewhere = 0;
    const hasSpentAll = async (name: string) => {
      await reaches(box, name, 'idle');
      await has(box, name, () => ({ usage: { tokens: replies(model.turns.length - elsewhere) } }));
    };
    const turn = async (name: string, prompt: string) => {
      await box.run('send', name, prompt);
      await model.hears(prompt);
    };
    model.will(SUBAGENT[agent]);
    await box.run('new', 'fix', '--prompt', 'First job');
    await eventually(() => expect(model.turns.length).toBeGreaterThan(2));
    await hasSpentAll('fix');

    model.will({ run: 'until [ -e go ]; do sleep 0.1; done' });
    await turn('fix', 'Second job');
    await has(box, 'fix', () => ({ doing: 'until …' }));
    await box.kill('project');
    box.write(box.in('fix', 'go'), '');
    await hasSpentAll('fix');

    await box.run('fork', 'fix', 'copy');
    await reaches(box, 'copy', 'idle');
    await turn('copy', 'Job of the fork');
    await has(box, 'copy', () => ({ usage: { tokens: replies(1), contextTokens: expect.closeTo(21_000, -3) } }));
    await box.run('stop', 'copy');
    elsewhere++;

    await box.run('rewind', 'fix');
    await reaches(box, 'fix', 'idle');
    await turn('fix', 'Job after the rewind');
    await hasSpentAll('fix');
    await box.run('stop', 'fix');

    const { usage: task } = await box.json('run', '--prompt', 'A task');
    const { usage: total, sessions } = await box.json('ls');
    expect(task.tokens).toEqual(replies(1));
    expect(total.tokens).toEqual(replies(model.turns.length - 1));
    expect(sessions[0].usage.contextPercent).toBe({ claude: 2, codex: 8, gemini: null }[agent]);
    if (agent === 'claude') expect(total.costUsd + task.costUsd).toBeCloseTo(model.replies * REPLY_USD, 5);
    else expect(total.costUsd).toBeNull();
  });

  test('says that it has hit a usage limit, until it works again', async ({ box, model, install }) => {
    install(agent, AGENTS[agent].automatic);
    if (agent === 'claude') subscribe(box);
    // Gemini tells only the minute.
    const resetsAt = Math.ceil(Date.now() / 60_000) * 60 + 7230;
    const minute = expect.stringContaining(new Date(resetsAt * 1000).toISOString().slice(0, 16));
    model.quota = { percent: 100, resetsAt };
    await box.run('new', 'fix', '--prompt', 'Too much');
    await has(box, 'fix', () => ({
      usage: { limit: { resetsAt: minute } },
      detail: expect.stringMatching(/^usage limit, resets .*\d\d:\d\d$/),
    }));

    model.quota = { percent: 42, resetsAt };
    // Its dialog offers to keep trying.
    await box.run('send', 'fix', agent === 'gemini' ? '1' : 'Try again');
    const quotas = agent === 'gemini' ? [] : [{ window: '5h', usedPercent: 42, resetsAt: minute }];
    await has(box, 'fix', () => ({ state: 'idle', detail: null, usage: { limit: null, quotas } }));
  });
});
