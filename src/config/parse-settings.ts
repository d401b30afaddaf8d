import { closest } from 'fastest-levenshtein';
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import type * as z from 'zod';
import { decodeText } from '../base/decode.ts';
import { SpinneyError, unlessFailing } from '../base/errors.ts';
import { knownKeysUnder, type SettingsFile, settingsSchema } from './schema.ts';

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
const plainComplaint: z.core.$ZodErrorMap = (issue) => {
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

const CORRECT_IT = 'Correct the file, then try again. No restart is needed.';

export function badSettings(message: string, hint = CORRECT_IT): SpinneyError {
  return new SpinneyError('bad-settings', message, hint);
}

export interface ParsedSettings {
  values: SettingsFile;
  warnings: string[];
}

function parseJson(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return tree ? getNodeValue(tree) : {};
  const line = text.slice(0, error.offset).split(/\r\n?|\n/).length;
  const reason = printParseErrorCode(error.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw badSettings(`${path}, line ${line}: ${reason}.`);
}

export function parseSettings(text: string, path: string): ParsedSettings {
  const json = parseJson(text, path);
  const warnings: string[] = [];
  for (const issue of settingsSchema.safeParse(json, { error: plainComplaint }).error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') {
      const where = issue.path.length > 0 ? `"${issue.path.join('.')}"` : 'the file as a whole';
      throw badSettings(`${path}: ${where} is wrong: it ${issue.message}.`);
    }
    const holder = issue.path.reduce((node, key) => Reflect.get(node, key), json as object);
    const known = knownKeysUnder(issue.path);
    for (const key of issue.keys) {
      const name = [...issue.path, key].join('.');
      warnings.push(`${path}: unknown key "${name}" is ignored. The nearest is "${closest(key, known)}".`);
      Reflect.deleteProperty(holder, key);
    }
  }
  return { values: settingsSchema.parse(json), warnings };
}

export function decodeSettings(bytes: Buffer, path: string): ParsedSettings {
  const text = unlessFailing(() => decodeText(bytes));
  if (text === undefined) throw badSettings(`${path} is not UTF-8 text.`, 'Save it as UTF-8, then try again.');
  return parseSettings(text, path);
}
