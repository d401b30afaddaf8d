import { spawnSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'vitest';
import { CHECKOUT, type Sandbox } from './sandbox.ts';
import { need } from './scenario.ts';

type Skip = TestContext['skip'];

export function missing(what: string, skip: Skip): never {
  if (process.env.SPINNEY_TEST_REQUIRE_ALL) throw new Error(`${what} is required, and is not installed.`);
  return skip(`${what} is not installed`);
}

/** Replaces a program on the sandbox's PATH. */
export function relink(box: Sandbox, program: string, path: string): void {
  rmSync(join(box.bin, program), { force: true });
  box.allow(program, path);
}

/** Asks one of the machine's programs where it really is: a version manager's shim fails in a private HOME. */
function ask(program: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

export function needRust(box: Sandbox, skip: Skip): void {
  for (const program of ['cargo', 'rustc']) {
    need(box, program, skip);
    const path = ask('rustup', 'which', program);
    if (path) relink(box, program, path);
  }
}

export function needPython(box: Sandbox, skip: Skip): void {
  const python = ask('python3', '-c', 'import ensurepip, sys; print(sys.executable)');
  box.allow('python3', python ?? missing('python3 with venv', skip));
}

/** Named by path, because both yarns claim the same link in node_modules/.bin. */
export const TOOLS = {
  pnpm: ['pnpm', 'pnpm/bin/pnpm.cjs'],
  yarn: ['yarn', 'yarn/bin/yarn.js'],
  'yarn-berry': ['yarn', '@yarnpkg/cli-dist/bin/yarn.js'],
};

export function needManager(box: Sandbox, manager: string, skip: Skip): void {
  if (manager === 'npm') {
    need(box, 'npm', skip);
    return;
  }
  const [program, script] = TOOLS[manager];
  const path = join(CHECKOUT, 'test/tools/node_modules', script);
  if (!existsSync(path)) missing(`${manager} (npm ci --prefix test/tools)`, skip);
  relink(box, program, path);
  box.write(join(box.home, '.yarnrc'), 'disable-self-update-check true\n');
}

export const HUSKY = join(CHECKOUT, 'test/tools/node_modules/husky/bin.js');
