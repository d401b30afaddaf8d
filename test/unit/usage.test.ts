import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test as base, describe, expect } from 'vitest';
import { claudeMetering } from '../../src/agents/known/claude/usage.ts';
import { geminiMetering } from '../../src/agents/known/gemini/usage.ts';
import { describeAction, describeWords } from '../../src/agents/usage/doing.ts';
import { catchUp } from '../../src/server/usage/catch-up.ts';
import { close, ledgerSchema, usageIn } from '../../src/server/usage/ledger.ts';

const START = 100;

/** A session that began at second 100, and whose ledger goes to the disk and back at each reading. */
class Books {
  ledger = ledgerSchema.parse({ since: START * 1000 });

  constructor(readonly folder: string) {
    this.goesTo('first');
  }

  goesTo(id: string): void {
    this.ledger.conversations.push({ id, transcript: join(this.folder, `${id}.jsonl`) });
  }

  add(name: string, ...entries: (object | string)[]): void {
    const path = join(this.folder, `${name}.jsonl`);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(
      path,
      entries.map((each) => (typeof each === 'string' ? each : `${JSON.stringify(each)}\n`)).join(''),
    );
  }

  async usage(metering = claudeMetering) {
    await catchUp(this.ledger, metering, this.folder);
    this.ledger = ledgerSchema.parse(JSON.parse(JSON.stringify(this.ledger)));
    return usageIn(this.ledger);
  }

  async output(metering = claudeMetering) {
    return (await this.usage(metering))?.tokens?.output;
  }
}

const test = base.extend<{ books: Books }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  books: async ({}, use) => {
    const folder = mkdtempSync(join(tmpdir(), 'spy-'));
    await use(new Books(folder));
    rmSync(folder, { recursive: true });
  },
});

const at = (second: number) => new Date(second * 1000).toISOString();

function reply(id: string, second: number, output: unknown, more: object = {}) {
  const usage = { input_tokens: 1, cache_creation_input_tokens: 2, cache_read_input_tokens: 40, output_tokens: output };
  return { type: 'assistant', timestamp: at(second), message: { id, content: [], usage }, ...more };
}

describe('a ledger', () => {
  test('counts what was written to the cache as input', async ({ books }) => {
    books.add('first', reply('a', 101, 5));
    expect((await books.usage()).tokens).toEqual({ input: 3, cachedInput: 40, output: 5, total: 48 });
  });

  test('takes the last line of a reply, even from a later reading', async ({ books }) => {
    books.add('first', reply('a', 101, 1), reply('a', 102, 3));
    await books.usage();
    books.add('first', reply('a', 103, 7), reply('b', 104, 10));
    expect(await books.output()).toBe(17);
  });

  test('passes over an earlier reply that is written again', async ({ books }) => {
    books.add('first', reply('a', 101, 1), reply('b', 102, 10), reply('a', 101, 1));
    expect(await books.output()).toBe(11);
  });

  test('takes only the context from what a fork inherits', async ({ books }) => {
    books.add('first', reply('a', START - 1, 5));
    expect(await books.usage()).toMatchObject({ contextTokens: 43, tokens: null });
  });

  test("does not count what Claude Code's parent did while its fork was starting", async ({ books }) => {
    books.add('first', reply('a', 101, 1, { sessionId: 'first', requestSessionId: 'parent' }));
    books.add('first', reply('b', 102, 10, { sessionId: 'first' }));
    expect(await books.output()).toBe(10);
  });

  test("does not count what Gemini's parent did while its fork was starting", async ({ books }) => {
    const message = (second: number, output: number) => ({
      id: `${second}`,
      timestamp: at(second),
      type: 'gemini',
      tokens: { output },
    });
    books.add('first', { id: 'import-1', type: 'info', timestamp: at(102) }, message(101, 1), message(103, 10));
    expect(await books.output(geminiMetering)).toBe(10);
  });

  test('keeps what a rewind drops, and does not count the copy', async ({ books }) => {
    books.add('first', reply('a', 101, 1), reply('b', 102, 10));
    books.add('cut', reply('a', 101, 1), reply('c', 103, 100));
    books.goesTo('cut');
    expect(await books.output()).toBe(111);
  });

  test('counts only what is new in a conversation that it returns to', async ({ books }) => {
    books.add('first', reply('a', 101, 1));
    books.add('second', reply('b', 102, 10));
    books.goesTo('second');
    await books.usage();
    books.add('first', reply('c', 103, 100));
    books.goesTo('first');
    expect(await books.output()).toBe(111);
  });

  test('forgets the context of a conversation that was cleared', async ({ books }) => {
    books.add('first', reply('a', 101, 1));
    books.goesTo('empty');
    expect(await books.usage()).toMatchObject({ contextTokens: null, tokens: { output: 1 } });
  });

  test('has the smaller context after a compaction', async ({ books }) => {
    const compaction = { subtype: 'compact_boundary', timestamp: at(102), compactMetadata: { postTokens: 7 } };
    books.add('first', reply('a', 101, 1), compaction);
    expect((await books.usage()).contextTokens).toBe(7);
  });

  test('counts a subagent that is a fork without the reply that started it', async ({ books }) => {
    books.add('first', reply('a', 101, 1));
    const copy = reply('a', 101, 1, { isSidechain: true, parentUuid: null });
    books.add('first/subagents/agent-x', copy, reply('b', 102, 10, { isSidechain: true, parentUuid: 'u' }));
    expect(await books.output()).toBe(11);
  });

  test("does not take a subagent's context for its parent's", async ({ books }) => {
    const message = (id: string, input: number) => ({ id, timestamp: at(101), type: 'gemini', tokens: { input } });
    books.add('chats/main', message('a', 500));
    books.add('chats/id/sub', message('b', 20));
    books.ledger.conversations = [{ id: 'id', transcript: join(books.folder, 'chats/main.jsonl') }];
    expect(await books.usage(geminiMetering)).toMatchObject({ contextTokens: 500, tokens: { input: 520 } });
  });

  test('counts a subagent once when its parent is resumed', async ({ books }) => {
    books.add('first/subagents/agent-x', reply('a', 101, 1));
    await books.usage();
    close(books.ledger);
    books.add('first/subagents/agent-x', reply('b', 102, 10));
    expect(await books.output()).toBe(11);
  });

  test('waits for the rest of a line', async ({ books }) => {
    const line = `${JSON.stringify(reply('a', 101, 5, { text: 'é'.repeat(400_000) }))}\n`;
    books.add('first', line.slice(0, 300_000));
    await books.usage();
    books.add('first', line.slice(300_000));
    expect(await books.output()).toBe(5);
  });

  test('reads no line twice', async ({ books }) => {
    const read = [];
    const watched = { ...claudeMetering, measure: ({ message }) => void read.push(message.id) };
    for (const id of ['a', 'b']) {
      books.add('first', reply(id, 101, 1));
      await books.usage(watched);
    }
    expect(read).toEqual(['a', 'b']);
  });

  test('goes on in a transcript that has been written afresh', async ({ books }) => {
    books.add('first', reply('a', 101, 1), reply('b', 102, 10), reply('c', 103, 100));
    await books.usage();
    rmSync(join(books.folder, 'first.jsonl'));
    books.add('first', reply('b', 102, 10), reply('d', 104, 1000));
    expect(await books.output()).toBe(1111);
  });

  test('passes over what makes no sense', async ({ books }) => {
    const odd = [reply('x', 101, -4), reply('y', 101, '9'), reply('z', 101, 9, { timestamp: 'soon' })];
    books.add(
      'first',
      '{"usage": \n',
      '["usage":]\n',
      { type: 'assistant', message: { usage: 1 } },
      ...odd,
      reply('a', 102, 5),
    );
    expect(await books.output()).toBe(5);
  });

  test("adds up the cost of an agent's runs", async ({ books }) => {
    for (const [run, usd] of Object.entries({ one: 0.25, two: 1 })) {
      for (const soFar of [usd / 2, usd]) {
        writeFileSync(join(books.folder, 'usage.json'), JSON.stringify({ rateLimits: [], cost: { run, usd: soFar } }));
        await books.usage();
      }
    }
    expect((await books.usage()).costUsd).toBe(1.25);
  });

  test('drops a limit when a turn fails for another reason', async ({ books }) => {
    books.add(
      'first',
      reply('a', 101, 1),
      reply('b', 102, 0, { isApiErrorMessage: true, apiError: 'usage_limit_reached' }),
    );
    expect((await books.usage()).limit).toEqual({ resetsAt: null });
    books.add('first', reply('c', 103, 0, { isApiErrorMessage: true }));
    expect((await books.usage()).limit).toBeNull();
  });
});

describe("Gemini's limit", () => {
  const now = Date.parse('2027-01-04T12:00:30Z');
  const dialog = (reset: string) =>
    `│ Usage limit reached for all   │\n│ Pro models.  │\n│ ${reset} │\n│ /stats model for usage`;

  test.for([
    ['Access resets at 3:17 PM UTC.', '2027-01-04T15:17:00.000Z'],
    ['Access resets at 12:05\u202fAM GMT+5:30.', '2027-01-04T18:35:00.000Z'],
    ['Access resets at 4:00 AM GMT-3.', '2027-01-05T07:00:00.000Z'],
    ['', null],
  ])('with "%s" ends at %s', ([reset, resetsAt]) => {
    expect(geminiMetering.limitOn(dialog(reset), now)).toEqual({ resetsAt });
  });

  test('is read from the error that ends a task', () => {
    const output = 'TerminalQuotaError: No more.\n  at main {\n  retryDelayMs: 60000,\n}';
    expect(geminiMetering.limitOn(output, now)).toEqual({ resetsAt: '2027-01-04T12:01:30.000Z' });
  });

  test('is not read into a conversation about limits', () => {
    expect(geminiMetering.limitOn('│ + alert("Usage limit reached for you.") │', now)).toBeUndefined();
  });
});

describe('what an agent is doing', () => {
  test.for([
    ['npm test', 'npm test'],
    ['cd "/my repo" && CI=1 npm run build', 'npm run build'],
    ['pytest tests/cart.py -x | tail', 'pytest tests/cart.py …'],
    ['git commit -m "Fix"', 'git commit …'],
    ['API_KEY=swordfish ./deploy.sh', './deploy.sh'],
    ['API_KEY="sword fish" ./deploy.sh', 'Run a command'],
    ['mysql -pswordfish', 'mysql …'],
    ['curl https://bob:swordfish@example.com', 'curl …'],
    ['echo swordfish | docker login', 'echo …'],
    ['redis-cli AUTH swordfish', 'redis-cli …'],
    ['aws configure set aws_secret_access_key swordfish', 'aws configure …'],
    ['deploy ghp_16C7e42F292c6912E7710c838347Ae178B4a', 'deploy …'],
    ['sqlplus scott/swordfish', 'sqlplus …'],
    ['rabbitmqctl add_user bob swordfish', 'rabbitmqctl add_user …'],
    ['curl hooks.example.com/services/swordfish', 'curl …'],
    ['cat > .env <<EOF\nKEY=swordfish\nEOF', 'cat …'],
  ])('running %j reads as "%s"', ([command, text]) => {
    expect(describeAction({ command }, '/work')).toBe(text);
  });

  test.for([
    ['/work/src/auth.ts', 'Edit src/auth.ts'],
    ['src/auth.ts', 'Edit src/auth.ts'],
    ['/home/bob/notes.md', 'Edit …/notes.md'],
    ['a\x1b[2J\nb', 'Edit a [2J b'],
  ])('editing %j reads as "%s"', ([path, text]) => {
    expect(describeAction({ verb: 'Edit', path }, '/work')).toBe(text);
  });

  test.for([
    ['⠋ Reading the tests', 'Reading the tests'],
    ['Running curl -H "Authorization: swordfish"', 'Running curl …'],
    ['Trying password: swordfish', 'Trying password: …'],
  ])('saying %j reads as "%s"', ([words, text]) => {
    expect(describeWords(words)).toBe(text);
  });
});
