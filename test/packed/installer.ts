import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CHECKOUT, placeOf, type Sandbox } from '../support/sandbox.ts';

/** How this machine reaches its registry. None of its other settings, and no key, is passed on. */
const NPM_SETTINGS = ['cache', 'registry', 'cafile', 'proxy', 'https-proxy', 'noproxy'];
const MACHINE_SETTINGS = execFileSync('npm', ['config', 'get', ...NPM_SETTINGS], { encoding: 'utf8' })
  .split('\n')
  .filter((line) => !/=(null)?$/.test(line));
const QUICK_SETTINGS = ['prefer-offline=true', 'audit=false', 'fund=false', 'update-notifier=false'];

/** The lines of a page's first block of shell that holds some text. */
export function commandsIn(page: string, text: string): string[] {
  const blocks = [...readFileSync(join(CHECKOUT, page), 'utf8').matchAll(/^```sh\n(.*?)\n```/gms)];
  return blocks.find(([, block]) => block.includes(text))[1].split('\n');
}

/** Makes a repository of the checkout's files as they are now, since an install must build from nothing. */
export function copyCheckout(box: Sandbox): string {
  const copy = join(box.folder, 'spinney');
  const listed = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
  });
  for (const file of `${listed}`.split('\0')) {
    if (file && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(copy, file));
  }
  box.git('init', '--quiet', copy);
  box.commit('Copy', copy);
  return copy;
}

/** A user who has one Node and its npm, no compiler, and a prefix of their own with a space in its name. */
export class Installer {
  readonly prefix: string;

  constructor(
    private readonly box: Sandbox,
    node = process.execPath,
  ) {
    this.prefix = join(box.home, 'my tools');
    rmSync(join(box.bin, 'node'));
    box.allow('node', node);
    const npm = join(dirname(node), 'npm');
    box.allow('npm', existsSync(npm) ? npm : placeOf('npm'));
    box.env.PATH = [join(this.prefix, 'bin'), box.bin].join(delimiter);
    box.write(join(box.home, '.npmrc'), [...MACHINE_SETTINGS, ...QUICK_SETTINGS, `prefix=${this.prefix}`].join('\n'));
  }

  /** Runs shell text that must succeed, and returns its output. */
  async types(script: string, cwd = this.box.repo): Promise<string> {
    return (await promisify(execFile)('sh', ['-ec', script], { cwd, env: this.box.env })).stdout;
  }

  /** A file of the installed package. */
  installed(file: string): string {
    return join(this.prefix, 'lib/node_modules/spinney', file);
  }
}
