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

/** Whether a search that starts at these paths, or with none at the top, comes to the folder. */
export function startsAbove(paths: string[], folder: string): boolean {
  const parts = folder.split('/');
  return paths.length === 0 || paths.some((path) => segmentsOf(path).every((segment, at) => segment === parts[at]));
}

/** Whether one of these globs can match at any depth under the folder. With none, all files match. */
export function matchesInside(globs: string[], folder: string): boolean {
  const deep = globs.filter((glob) => !glob.startsWith('!') && glob.includes('**'));
  return globs.length === 0 || deep.some((glob) => startsAbove([glob.slice(0, glob.indexOf('**'))], folder));
}

/** Whether one of these globs or regular expressions names the folder, or one above it. */
export function excludes(patterns: string[], folder: string): boolean {
  const named = patterns.map((pattern) => segmentsOf(pattern).filter((segment) => !/^\*+$/.test(segment)));
  const paths = named.map((segments) => segments.join('/')).filter(Boolean);
  return paths.some((path) => `/${folder}/`.includes(path === '.*' ? '/.' : `/${path}/`));
}
