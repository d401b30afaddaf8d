/** All that Git LFS and husky put in the hooks that they write by themselves. */
const STOCK_LINES = [
  /^\s*(#|$)/,
  /^command -v git-lfs >[^;]*\|\| \{ (echo|printf) >&2 ".*"; exit 2; \}$/,
  /^git lfs [\w-]+ "\$@"$/,
  /^\. "(\$\(dirname "\$0"\)|\$\{0%\/\*\})\/h"$/,
];

/** Such a hook runs none of the user's code, but for husky's script of the same name in the folder above. */
export function isStockHook(script: string): boolean {
  return script.split('\n').every((line) => STOCK_LINES.some((stock) => stock.test(line)));
}
