import * as z from 'zod';
import { MAX_PROMPT_BYTES, MAX_SCROLLBACK_ROWS } from '../base/limits.ts';

export const text = z.string().refine((value) => !value.includes('\0'), 'must not contain a NUL character');
export const flag = z.boolean().optional();
export const prompt = text.refine(
  (value) => Buffer.byteLength(value) <= MAX_PROMPT_BYTES,
  `is over ${MAX_PROMPT_BYTES} bytes; put it in a file and name the file`,
);
export const scrollback = z.int().min(0).max(MAX_SCROLLBACK_ROWS, `is over the limit of ${MAX_SCROLLBACK_ROWS} rows`);
/** A name or an id. */
export const session = z.string();

export const size = z.strictObject({ columns: z.int().min(2).max(2000), rows: z.int().min(1).max(2000) });
