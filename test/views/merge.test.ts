import { describe, expect, test } from 'vitest';
import { SpinneyError } from '../../src/base/errors.ts';
import { DOWN, ENTER, ESC, inDialog, opened, times, viewDesk } from '../support/views.ts';

const WORK = { commits: [], edited: ['app.txt'], untracked: [], ignored: [], other: [] };

/** The dialog for that many sessions. Their agents answer when the test says so. */
async function merging(count: number, uncommitted = (id: string): string | null => `Fix ${id}`) {
  const [merges, stopped] = [[], []];
  const answers: Record<string, { resolve(value: object): void; reject(error: Error): void }> = {};
  const desk = viewDesk(count, {
    comments: () => ({ comments: [] }),
    inspect: () => ({ work: WORK }),
    mergeDefaults: ({ session }) => ({
      ...{ strategy: 'merge', checkCommand: 'npm test' },
      messages: session ? { uncommitted: uncommitted(session), merge: 'Merge it', squash: 'All\n\n* A\n\n* B' } : null,
    }),
    writeMessage: ({ session }) => new Promise((resolve, reject) => (answers[session] = { resolve, reject })),
    stopMessage: ({ session }) => stopped.push(session),
    mergeAll: (params) => ({ items: merges.push(params) && [] }),
  });
  if (count > 1) desk.ui.update({ marked: times(count, (number) => `s${number}`) });
  else desk.ui.focus('s1');
  await opened(desk, 'm');
  const type = async (...keys: string[]) => {
    for (const key of keys) desk.type(key);
    await desk.settle();
  };
  const answer = (session: string, message: string) => answers[session].resolve({ message });
  const shown = () => inDialog(desk).filter(Boolean);
  const row = (key: string) => shown().find((line) => line.startsWith(`${key} `));
  return { type, answer, answers, merges, stopped, shown, row };
}

describe('for one session', () => {
  test('it shows the message of the commit that each strategy makes', async () => {
    const { type, row } = await merging(1, () => null);
    const rows = [];
    for (const _ of times(3, String)) {
      rows.push(row('e').slice(17));
      await type('s');
    }
    expect(rows).toEqual(['Merge it', 'All (+2 lines)', 'none is needed']);
  });

  test('the longest subject is shown whole', async () => {
    const { shown } = await merging(1, () => `Fix${' the menu'.repeat(7)} here`);
    expect(shown().join(' ').replace(/ +/g, ' ')).toContain(`Fix${' the menu'.repeat(7)} here`);
  });

  test("its agent's message is shown, and lands", async () => {
    const { type, answer, row, merges } = await merging(1);
    await type('a');
    answer('s1', 'Keep the token\n\nIt was lost.');
    await type();
    expect(row('e')).toBe('e edit message   Keep the token (+1 line)');
    await type('y');
    expect(merges).toMatchObject([{ messages: { s1: 'Keep the token\n\nIt was lost.' } }]);
  });

  test.for(['a', 'y', ESC])('%j stops the agent', async (key) => {
    const { type, stopped } = await merging(1);
    await type('a', key);
    expect(stopped).toEqual(['s1']);
  });

  test('an answer that comes after a stop is dropped', async () => {
    const { type, answer, row } = await merging(1);
    await type('a', 'a');
    answer('s1', 'Too late');
    await type();
    expect(row('e')).toBe('e edit message   Fix s1');
  });

  test('when the agent fails, it says why and keeps the plain message', async () => {
    const { type, answers, shown } = await merging(1);
    await type('a');
    answers.s1.reject(new SpinneyError('no-message', 'claude failed.', '', ['Not logged in']));
    await type();
    expect(shown().join('\n')).toMatch(/^claude failed. Not logged in.*^e edit message +Fix s1$/ms);
  });
});

describe('for several', () => {
  test('it shows the subject of each', async () => {
    const { shown } = await merging(3, (id) => (id === 's2' ? null : `Fix ${id}`));
    expect(shown().slice(1, 4)).toEqual(['› s1  ↑1  Fix s1', '  s2  ↑1', '  s3  ↑1  Fix s3']);
  });

  test('the arrows choose whose message is edited', async () => {
    const { type, merges } = await merging(3);
    await type(DOWN, 'e', ' well', ENTER, DOWN, 'e', ' too', ENTER, 'y');
    expect(merges[0].messages).toEqual({ s2: 'Fix s2 well', s3: 'Fix s3 too' });
  });

  test('a long list scrolls to its last session', async () => {
    const { type, shown } = await merging(12);
    await type(...times(12, () => DOWN));
    expect(shown()).toContain('› s12  ↑1  Fix s12');
  });

  test('agents are asked only for the messages that the user has not written', async () => {
    const { type, answers } = await merging(3);
    await type('e', ' well', ENTER, 'a');
    expect(Object.keys(answers)).toEqual(['s2', 's3']);
  });

  test('a message is written again for the chosen session, once the others have had their turn', async () => {
    const { type, answer, answers } = await merging(2);
    await type('a');
    answer('s1', 'First try');
    answers.s2.reject(new SpinneyError('no-agent', 's2 has no agent.', ''));
    await type();
    const earlier = { ...answers };
    await type('a');
    expect(['s1', 's2'].filter((id) => answers[id] !== earlier[id])).toEqual(['s1']);
  });

  test('t has every step checked', async () => {
    const { type, merges } = await merging(2);
    await type('t', 'y');
    expect(merges).toMatchObject([{ each: true }]);
  });
});
