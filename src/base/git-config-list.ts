/** Reads the output of `git config --list -z`. A key without a value is true. */
export function configEntries(list: string): [key: string, value: string][] {
  return list
    .split('\0')
    .filter(Boolean)
    .map((entry) => {
      const at = entry.indexOf('\n');
      return at === -1 ? [entry, 'true'] : [entry.slice(0, at), entry.slice(at + 1)];
    });
}
