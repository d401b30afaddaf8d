import { closest } from 'fastest-levenshtein';
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { badSettings, plainComplaint } from './errors.ts';
import { knownKeysUnder, type SettingsFile, settingsSchema } from './schema.ts';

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
