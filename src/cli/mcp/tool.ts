import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { plural } from '../../base/text.ts';
import type { Client } from '../../client/client.ts';
import type { Invocation } from '../invocation.ts';

/** Clients commonly give up on a call after a minute. */
export const TIMEOUT_SECONDS = 50;
/** No reply is longer. That is about 6,000 tokens, where clients warn at 10,000. */
export const MAX_REPLY_CHARS = 24_000;
/** Leaves room for a heading, and for the note that says what was cut. */
export const MAX_BODY_CHARS = 20_000;
const MAX_LINE_CHARS = 2000;

export const sessionName = z.string().describe('The name that spawn returned.');

/** All there is to a tool. */
export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  annotations: ToolAnnotations;
  /** Returns the text of its reply. */
  run(client: Client, input: z.infer<Input>, invocation: Invocation): Promise<string>;
}

/** Gives `run` the type of its own input. */
export function tool<Input extends z.ZodObject>(spec: Tool<Input>): Tool {
  return spec;
}

export function clipped(text: string, max: number): string {
  if (text.length <= max) return text;
  const note = (count: number): string => ` [${plural(count, 'character')} cut]`;
  // Half of a surrogate pair is not valid in a model's request.
  const kept = text.slice(0, max - note(text.length).length).replace(/[\ud800-\udbff]$/, '');
  return kept + note(text.length - kept.length);
}

/** As many of the first lines as fit. */
export function firstThatFit(lines: string[], maxChars = MAX_BODY_CHARS): string[] {
  const fitting: string[] = [];
  let room = maxChars;
  for (const whole of lines) {
    const line = clipped(whole, MAX_LINE_CHARS);
    room -= line.length + 1;
    if (room < 0) break;
    fitting.push(line);
  }
  return fitting;
}

export function lastThatFit(lines: string[], maxChars = MAX_BODY_CHARS): string[] {
  return firstThatFit(lines.toReversed(), maxChars).reverse();
}
