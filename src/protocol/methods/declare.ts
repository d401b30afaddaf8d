import * as z from 'zod';
import { MAX_PROMPT_BYTES, MAX_SCROLLBACK_ROWS } from '../../base/limits.ts';

/** The schema of a method's parameters. `Result` is only a type, since the server's answers need no check. */
export type MethodSpec<Schema, Result> = Schema & { Result: Result };

/** Declares a method, as in `method({ session }).returns<SessionInfo>()`. It takes no parameter that is not listed. */
export function method<Shape extends z.ZodRawShape = Record<never, never>>(
  params = {} as Shape,
): { returns<Result>(): MethodSpec<z.ZodObject<Shape, z.core.$strict>, Result> } {
  return { returns: () => z.strictObject(params) as never };
}

export const text = z.string().refine((value) => !value.includes('\0'), 'must not contain a NUL character');
export const flag = z.boolean().optional();
export const prompt = text.refine(
  (value) => Buffer.byteLength(value) <= MAX_PROMPT_BYTES,
  `is over ${MAX_PROMPT_BYTES} bytes; put it in a file and name the file`,
);
/** It becomes an argument, which must not pass for an option. */
export const model = text.regex(/^[^\s\p{C}-]\P{C}{0,499}$/u, 'must be the name of a model, such as "opus"');
export const scrollback = z.int().min(0).max(MAX_SCROLLBACK_ROWS, `is over the limit of ${MAX_SCROLLBACK_ROWS} rows`);
/** A name or an id. */
export const session = z.string();

export const size = z.strictObject({ columns: z.int().min(2).max(2000), rows: z.int().min(1).max(2000) });
export type Size = z.infer<typeof size>;

/** A method of the terminal server, which has types and no schema. */
export type Spec<Params, Result = null> = { params: Params; result: Result };
