// Reads JSON of an unknown shape. Hooks do that by hand, since loading zod would take longer than all their work.

export type Fields = Record<string, unknown>;

/** Anything but an object has none. */
export function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' && value !== null ? (value as Fields) : {};
}

/** The strings that are not empty, among these values and lists of values. */
export function textsIn(...values: unknown[]): string[] {
  return values.flat().filter((value): value is string => typeof value === 'string' && value !== '');
}
