import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BUILD, VERSION } from '../../src/base/install.ts';
import { CHECKOUT, type Sandbox } from './sandbox.ts';

/** A second install of Spinney, with the same code under another build id. */
export class OtherBuild {
  readonly program: string;
  private readonly folder: string;

  constructor(private readonly box: Sandbox) {
    this.folder = join(box.folder, 'other-build');
    this.program = join(this.folder, 'bin/spinney.js');
    // The compiled forms hold the id too.
    const filter = (path: string) => !path.endsWith('.v8');
    for (const name of ['package.json', 'bin', 'dist'])
      cpSync(join(CHECKOUT, name), join(this.folder, name), { recursive: true, filter });
    symlinkSync(join(CHECKOUT, 'node_modules'), join(this.folder, 'node_modules'));
    this.restamp(`${VERSION}-other`);
  }

  async run(...args: string[]): Promise<string> {
    const { repo: cwd, env } = this.box;
    return (await promisify(execFile)(process.execPath, [this.program, ...args], { cwd, env })).stdout;
  }

  /** Replaces its files with those of the build under test. */
  upgrade(): void {
    this.restamp(BUILD);
  }

  private restamp(id: string): void {
    const dist = join(this.folder, 'dist');
    const former = readFileSync(join(dist, 'build-id'), 'utf8');
    for (const file of readdirSync(dist).map((name) => join(dist, name)))
      writeFileSync(file, readFileSync(file, 'latin1').replaceAll(former, id), 'latin1');
  }
}
