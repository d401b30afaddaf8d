import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { Queue } from '../base/queue.ts';
import { printable } from '../base/text.ts';
import type { Ask, Question } from '../ssh/askpass.ts';

/** Several hosts may ask at once. */
const turns = new Queue();

function askOne({ text, isSecret }: Question): Promise<string | undefined> {
  // A host chooses the words of some questions.
  const lines = text.split(/\r?\n/).map(printable);
  const prompt = `${lines.pop()} `;
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const output = isSecret ? nowhere : process.stderr;
  // Before the question shows, so that the terminal no longer echoes when the user starts to type.
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  process.stderr.write([...lines, isSecret ? prompt : ''].join('\n'));
  return new Promise((resolve) => {
    let answer: string | undefined;
    reader.on('close', () => {
      if (isSecret || answer === undefined) process.stderr.write('\n');
      resolve(answer);
    });
    reader.question(prompt, (typed) => {
      answer = typed;
      reader.close();
    });
  });
}

/** Puts a question to the user of a command. Undefined without a terminal. */
export const askInTerminal: Ask | undefined = [0, 2].every((fd) => isatty(fd))
  ? (question) => turns.run(() => askOne(question))
  : undefined;

/** False without a terminal. */
export async function confirm(text: string): Promise<boolean> {
  return /^\s*y(es)?\s*$/i.test((await askInTerminal?.({ text, isSecret: false })) ?? '');
}
