// Asking an agent to put right what kept its work from landing.

import { SpinneyError } from '../../base/errors.ts';
import { printable } from '../../base/text.ts';
import { isFixable } from '../../protocol/describe/results.ts';
import type { QueueItem } from '../../protocol/methods/landing.ts';
import { givePrompt } from '../agents/prompt.ts';
import type { Handler } from '../services.ts';
import { listOfFiles, sync } from './sync.ts';

/** At four bytes each, these still fit in a prompt. */
const MAX_OUTPUT_CHARS = 20_000;

function fixPrompt({ name, error }: QueueItem, output: string[], checkCommand?: string): string {
  const { code, message = '', details = [] } = error ?? {};
  if (code === 'conflict-markers') {
    return `Your work could not be merged, because these files still hold conflict markers. Resolve them.\n\n${listOfFiles(details)}`;
  }
  const isCheck = code === 'check-failed';
  return [
    `Your work could not be merged. ${printable(message)}`,
    isCheck && checkCommand && `The check is: ${printable(checkCommand).slice(0, 1000)}`,
    `This is the end of the output:\n\n${output.join('\n').slice(-MAX_OUTPUT_CHARS)}`,
    isCheck &&
      `If it passes in your worktree, it fails together with newer work: "spinney sync ${name}" brings that in.`,
    'Find the cause and fix it.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

export const askToFix: Handler<'askToFix'> = async (services, request, params) => {
  const { merges } = services;
  const item = merges.requireItem(params.item);
  const { name, error, options } = item;
  if (!isFixable(item)) {
    const hint = error?.hint ?? 'See the queue: spinney queue';
    throw new SpinneyError('nothing-to-fix', `The merge of ${name} met nothing that its agent could put right.`, hint);
  }
  const session = item.session ?? name;
  let asked = true;
  if (error?.code === 'conflict') {
    ({ asked } = await sync(services, request, { session, from: options.into, ask: true }));
  } else {
    const { checkCommand } = await request.settings();
    await givePrompt(services, request, { session, text: fixPrompt(item, merges.outputOf(item), checkCommand) });
  }
  if (asked) await merges.markAsked(item);
  return { name, asked };
};
