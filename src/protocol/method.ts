import * as z from 'zod';

/** The schema of a method's parameters. `Result` is only a type, since the server's answers need no check. */
export type MethodSpec<Schema, Result> = Schema & { Result: Result };

/** Declares a method, as in `method({ session }).returns<SessionInfo>()`. It takes no parameter that is not listed. */
export function method<Shape extends z.ZodRawShape = Record<never, never>>(
  params = {} as Shape,
): { returns<Result>(): MethodSpec<z.ZodObject<Shape, z.core.$strict>, Result> } {
  return { returns: () => z.strictObject(params) as never };
}
