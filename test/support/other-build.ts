import { execFile } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUILD, BUILT_AT, VERSION } from '../../src/base/install.ts';
import { CHECKOUT, type Result, type Sandbox } from './sandbox.ts';

/** Beside the build under test. */
const STAMPS = {
  older: { id: `${VERSION}-older`, time: BUILT_AT - 1000 },
  same: { id: BUILD, time: BUILT_AT },
  newer: { id: `${VERSION}-newer`, time: BUILT_AT + 1000 },
};
type Age = keyof typeof STAMPS;

/** A second install of Spinney, with the same code under another build id. */
export class OtherBuild {
  readonly program: string;
  readonly folder: string;

  constructor(
    private readonly box: Sandbox,
    age: Age = 'older',
  ) {
    this.folder = join(box.folder, `${age}-build`);
    this.program = join(this.folder, 'bin/spinney.js');
    // The compiled forms hold the id too.
    const filter = (path: string) => !path.endsWith('.v8');
    for (const name of ['package.json', 'bin', 'dist'])
      cpSync(join(CHECKOUT, name), join(this.folder, name), { recursive: true, filter });
    symlinkSync(join(CHECKOUT, 'node_modules'), join(this.folder, 'node_modules'));
    this.upgrade(age);
  }

  attempt(...args: string[]): Promise<Result> {
    const { repo: cwd, env } = this.box;
    return new Promise((done) => {
      execFile(process.execPath, [this.program, ...args], { cwd, env }, (error, stdout, stderr) =>
        done({ code: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
      );
    });
  }

  /** Runs a command that must succeed, and returns its output. */
  async run(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.attempt(...args);
    if (code !== 0) throw new Error(`spinney ${args.join(' ')} exited with ${code}:\n${stderr}${stdout}`);
    return stdout;
  }

  /** Replaces its files, by default with those of the build under test. */
  upgrade(age: Age = 'same'): void {
    const { id, time } = STAMPS[age];
    const [formerId, formerTime] = ['build-id', 'built-at'].map((name) => readFileSync(this.inDist(name), 'utf8'));
    for (const name of readdirSync(this.inDist('')))
      this.edit(name, (text) => text.replaceAll(formerId, id).replaceAll(formerTime, `${time}`));
  }

  /** Has one of the files in dist/ fail as it is loaded. */
  damage(name: string): void {
    this.edit(name, () => 'throw new Error("This file is damaged.");');
  }

  /** Like the releases that could not hand over, its project server gives no `install` in its answer to `hello`. */
  withoutHandOver(): this {
    this.edit('serve.cjs', (text) => text.replace(/(?<=pid:\s*process\.pid),\s*install:\s*OWN_INSTALL/g, ''));
    return this;
  }

  private inDist(name: string): string {
    return join(this.folder, 'dist', name);
  }

  private edit(name: string, change: (text: string) => string): void {
    writeFileSync(this.inDist(name), change(readFileSync(this.inDist(name), 'latin1')), 'latin1');
  }
}
