import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { claudeTranscripts } from '../../src/agents/known/claude/conversations.ts';
import { geminiTranscripts } from '../../src/agents/known/gemini/conversations.ts';
import { gemini } from '../../src/agents/known/gemini/profile.ts';
import type { Transcripts } from '../../src/agents/profile.ts';
import { splitAt, type TurnMark } from '../../src/server/agents/place.ts';

const at = (time: number) => new Date(time).toISOString();

function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'cut-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Cuts a transcript of these entries, the last of which is only half written. */
async function cut(transcripts: Transcripts, entries: object[], mark: TurnMark) {
  const folder = newFolder();
  const source = { id: 'old', transcript: join(folder, 'old.jsonl') };
  writeFileSync(source.transcript, `${entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')}{"type":"us`);
  const context = { id: 'new', folder, cwd: folder, env: {}, launcher: [], args: [] };
  const { transcript } = await transcripts.cut(
    source,
    splitAt(await transcripts.turnsOf(source, context), mark),
    context,
  );
  const text = readFileSync(transcript, 'utf8');
  return { text, marks: text.match(/#\w+/g), mode: statSync(transcript).mode & 0o777 };
}

const user = (time: number, content: unknown, more = {}) => ({
  type: 'user',
  sessionId: 'old',
  timestamp: at(time),
  message: { content },
  ...more,
});
const answer = (text: string) => ({ type: 'assistant', sessionId: 'old', message: { content: [{ text }] } });

const CLAUDE = [
  user(10, '#one', { turnPromptId: 'a' }),
  { type: 'queue-operation', operation: 'enqueue', content: '#queued' },
  user(30, [{ type: 'tool_result', content: '#result' }]),
  user(31, '#subagent', { isSidechain: true }),
  { type: 'system', compactMetadata: { trigger: 'auto' }, timestamp: at(32) },
  user(32, '#summary', { isCompactSummary: true }),
  user(33, [{ type: 'text', text: '[Request interrupted by user] #esc' }]),
  user(40, '<local-command-caveat>#caveat', { isMeta: true }),
  user(40, '<bash-input>#shell'),
  { type: 'call-started', toolUseId: '#early' },
  user(50, '#two', { turnPromptId: 'b' }),
  answer('#done'),
];
const FIRST_TURN = ['#one', '#result', '#subagent', '#summary', '#esc'];

test("the end of Claude Code's turn holds what was recorded late, and nothing that came between turns", async () => {
  expect((await cut(claudeTranscripts, CLAUDE, { edge: 'after', turn: 'a', time: 20 })).marks).toEqual(FIRST_TURN);
});

test.for([
  ['its id, though its hook ran after it was recorded', { turn: 'b', time: 55 }],
  ['its time, if it has no id', { time: 45 }],
  ['its time, if its id is not in the transcript', { turn: 'c', time: 45 }],
] as const)('a cut before a prompt finds it by %s', async ([, mark]) => {
  const { marks } = await cut(claudeTranscripts, CLAUDE, { edge: 'before', ...mark });
  expect(marks).toEqual([...FIRST_TURN, '#caveat', '#shell']);
});

test('a copy is private, and names only its own id', async () => {
  const { text, mode } = await cut(claudeTranscripts, CLAUDE, { edge: 'after', time: 99 });
  expect([mode, [...new Set(text.match(/"sessionId":"\w+"/g))]]).toEqual([0o600, ['"sessionId":"new"']]);
});

const message = (id: string, time: number, part: object) => ({
  id,
  type: 'user',
  timestamp: at(time),
  content: [part],
});

test("Gemini's turn holds its tool results and later corrections, but no compression by a later turn", async () => {
  const entries = [
    { sessionId: 'old' },
    message('c', 1, { text: '<session_context>#context' }),
    message('a', 10, { text: '#one' }),
    message('r', 30, { functionResponse: { output: '#result' } }),
    message('a', 35, { text: '#rewritten' }),
    { $patch: { updates: [{ id: 'a', content: '#patched' }] } },
    message('b', 50, { text: '#two' }),
    message('s', 51, { text: '<state_snapshot>#summary' }),
    { $rewindTo: 'a', note: '#compressed' },
  ];
  const { marks } = await cut(geminiTranscripts, entries, { edge: 'after', time: 20 });
  expect(marks).toEqual(['#context', '#one', '#result', '#rewritten', '#patched']);
});

test('a conversation that a rewind has left is not found again, though Gemini has since written to it', async () => {
  const home = newFolder();
  const chats = join(home, '.gemini/tmp/fix/chats');
  mkdirSync(chats, { recursive: true });
  writeFileSync(join(home, '.gemini/projects.json'), JSON.stringify({ projects: { '/fix': 'fix' } }));
  for (const [sessionId, time] of Object.entries({ left: 10, later: 30 }))
    writeFileSync(join(chats, `session-${sessionId}.jsonl`), JSON.stringify({ sessionId, startTime: at(time) }));
  const found = [];
  for await (const { id } of gemini.discover(20, { cwd: '/fix', env: { HOME: home } })) found.push(id);
  expect(found).toEqual(['later']);
});
