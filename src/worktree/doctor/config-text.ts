// A runner's config is often a program, and a check must not run a project's code. So these read it as text.

const STRING = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/g;
const STRING_OR_COMMENT = new RegExp(`(${STRING.source})|//.*|/\\*[^]*?\\*/`, 'g');

/** Strings are matched too, because a glob can look like a comment. */
export function withoutComments(script: string): string {
  return script.replace(STRING_OR_COMMENT, '$1');
}

/** The strings that JavaScript or JSON gives to a key, alone or in an array. `key` is a regular expression. */
export function scriptValues(script: string, key: string): string[] {
  const list = `\\[(?:${STRING.source}|[^\\]"'\`])*\\]`;
  const settings = script.matchAll(new RegExp(`\\b(?:${key})["']?\\s*:\\s*(${list}|${STRING.source})`, 'g'));
  return [...settings].flatMap(([, value]) => value?.match(STRING) ?? []).map((string) => string.slice(1, -1));
}

/** The words that INI or TOML gives to a key. */
export function iniValues(text: string, key: string): string[] {
  const setting = new RegExp(`^${key}\\s*=[ \\t]*(\\[[^\\]]*\\]|.*(?:\\r?\\n[ \\t]+.*)*)`, 'm');
  return setting.exec(text.replace(/^\s*[#;].*/gm, ''))?.[1]?.match(/[^\s,"'[\]]+/g) ?? [];
}

function segmentsOf(pattern: string): string[] {
  const plain = pattern.replace(/<rootDir>|[\\^$]/g, '');
  return plain.split('/').filter((segment) => segment !== '' && segment !== '.');
}

/** Whether a search that starts at this path comes to the folder. */
export function holds(path: string, folder: string): boolean {
  const parts = folder.split('/');
  return segmentsOf(path).every((segment, index) => segment === parts[index]);
}

/** Whether a glob can match at any depth under the folder. */
export function reaches(glob: string, folder: string): boolean {
  return !glob.startsWith('!') && glob.includes('**') && holds(glob.slice(0, glob.indexOf('**')), folder);
}

/** Whether an exclusion, as a glob or a regular expression, names the folder or one above it. */
export function names(pattern: string, folder: string): boolean {
  const segments = segmentsOf(pattern).filter((segment) => !/^\*+$/.test(segment));
  const path = `/${folder}/`;
  if (segments.join('/') === '.*') return path.includes('/.');
  return segments.length > 0 && path.includes(`/${segments.join('/')}/`);
}
