import { homeOf } from './user-folders.ts';

/** Expands a leading `~`, `$NAME` and `${NAME}` as a shell would. Undefined if one of those variables is empty. */
export function expandPath(path: string, env: NodeJS.ProcessEnv): string | undefined {
  let isWhole = true;
  const expanded = path.replace(/^~(?=\/|$)|\$([a-z_]\w*)|\$\{([a-z_]\w*)\}/gi, (_, bare?: string, braced?: string) => {
    const name = bare ?? braced ?? 'HOME';
    const value = name === 'HOME' ? homeOf(env) : env[name];
    isWhole &&= !!value;
    return value ?? '';
  });
  return isWhole ? expanded : undefined;
}
