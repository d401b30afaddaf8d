import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import type { Sandbox } from './sandbox.ts';

export const COMMIT = 'git add -A && git commit -qm';
/** Leaves the branch `side` and its own with different edits to one line. */
export const CONFLICT = `git checkout -qb side && echo side > app.txt && ${COMMIT} side && git checkout -q - && echo own > app.txt && ${COMMIT} own`;

/** Runs each line that it is sent as a turn, and starts on it the moment that it has said so. */
const PROGRAM = `say() { printf '\\033]7501;state=%s\\007' "$1"; }
say idle
while IFS= read -r line; do say working; (eval "$line"); say done; done`;

/** A session whose program reports its turns by OSC 7501. */
export class TurnTaker {
  constructor(
    readonly box: Sandbox,
    readonly name: string,
  ) {}

  static async start(box: Sandbox, name = 'work'): Promise<TurnTaker> {
    for (const program of ['chmod', 'ln', 'mv', 'cp']) if (!box.has(`${box.bin}/${program}`)) box.allow(program);
    await box.ask('new', { name, command: ['sh', '-c', PROGRAM] }, name, '--', 'sh', '-c', PROGRAM);
    await box.until('idle', name);
    return new TurnTaker(box, name);
  }

  path(file = ''): string {
    return this.box.in(this.name, file);
  }

  read(file: string): string {
    return this.box.read(this.path(file));
  }

  has(file: string): boolean {
    return this.box.has(this.path(file));
  }

  write(file: string, content: string | Buffer): void {
    this.box.write(this.path(file), content);
  }

  git(...args: string[]): string {
    return this.box.gitIn(this.name, ...args);
  }

  /** Calls a method on its session. */
  call(method, params = {}) {
    return this.box.ask(method, { session: this.name, ...params }, this.name);
  }

  async checkpoints() {
    return (await this.call('checkpoints')).checkpoints;
  }

  async turns() {
    return (await this.checkpoints()).filter(({ cause }) => cause === 'turn');
  }

  async begin(script: string): Promise<void> {
    await this.call('send', { text: script, enter: true });
  }

  /** Returns the worktree's state once that turn has its checkpoint. */
  async turn(script: string) {
    const count = (await this.turns()).length;
    await this.begin(script);
    await eventually(async () => expect(await this.turns()).toHaveLength(count + 1));
    return this.state();
  }

  state() {
    return exactStateOf(this.box, this.path());
  }
}

function bytesUnder(folder: Buffer, prefix = '') {
  const files = {};
  for (const name of readdirSync(folder, 'buffer')) {
    const [path, shown] = [Buffer.concat([folder, Buffer.from('/'), name]), prefix + name.toString('latin1')];
    const stats = lstatSync(path);
    if (stats.isDirectory()) Object.assign(files, { [`${shown}/`]: '' }, bytesUnder(path, `${shown}/`));
    else if (stats.isSymbolicLink()) files[shown] = `-> ${readlinkSync(path, 'latin1')}`;
    else if (name.toString() !== '.git') files[shown] = `${stats.mode.toString(8)} ${readFileSync(path, 'latin1')}`;
  }
  return files;
}

/** Every byte, mode, link and folder, with the index, HEAD and what git is in the middle of. */
export function exactStateOf(box: Sandbox, checkout: string) {
  const git = (...args: string[]) => box.git('--no-optional-locks', '-C', checkout, ...args);
  return {
    files: bytesUnder(Buffer.from(checkout)),
    index: git('ls-files', '--stage', '-v'),
    head: git('rev-parse', 'HEAD'),
    status: git('status', '--untracked-files=all'),
  };
}
