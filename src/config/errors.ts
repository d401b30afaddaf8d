import type * as z from 'zod';
import { SpinneyError } from '../base/errors.ts';

const KINDS: Record<string, string> = {
  string: 'text in quotes',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list in [ ]',
  object: 'keys and values in { }',
  record: 'keys and values in { }',
};

/** Zod's own words are for programmers. Each of these follows "it", as do those that the schema gives itself. */
export const plainComplaint: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'must be given' : `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.map((value) => JSON.stringify(value)).join(', ')}`;
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}`;
    case 'invalid_key':
      return 'must have another name';
    default:
      return 'must be as the settings schema describes';
  }
};

export function badSettings(
  message: string,
  hint = 'Correct the file, then try again. No restart is needed.',
): SpinneyError {
  return new SpinneyError('bad-settings', message, hint);
}
