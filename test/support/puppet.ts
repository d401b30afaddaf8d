import { constants } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { eventually } from './eventually.ts';
import type { Sandbox } from './sandbox.ts';

/**
 * Notes how it was started, keeps what it reads, and runs its script for each line that comes through its pipe. The
 * pipe stays open, because one that its last reader closes drops what was just written to it.
 */
const SCRIPT = `
case "$*" in *app-server) exit ;; --version) echo "$PUPPET_VERSION"; exit ;; esac
at="$TMPDIR/puppet-$SPINNEY_SESSION"
rm -f "$at.pipe"; mkfifo "$at.pipe"; exec 4<> "$at.pipe"
stty raw -echo opost
: > "$at.input"; cat >> "$at.input" < /dev/tty 4<&- &
env > "$at.env"
printf '%s\\0' "$PWD" "$@" > "$at.new"; mv "$at.new" "$at.start"
while read -r _ <&4; do . "$at.script"; done`;

/** A stand-in for an agent, whose every sign of life a test decides. */
export class Puppet {
  private readonly at: string;

  static install(box: Sandbox, ...programs: string[]): void {
    for (const tool of ['mkfifo', 'mv']) box.allow(tool);
    for (const program of programs) box.script(program, SCRIPT);
  }

  constructor(
    private readonly box: Sandbox,
    readonly name: string,
  ) {
    this.at = join(box.folder, `puppet-${name}`);
  }

  /** Runs a command that starts it, and waits until it is up. */
  async start(...command: string[]) {
    await rm(`${this.at}.start`, { force: true });
    await this.box.run(...command);
    return this.started();
  }

  /** Waits until it is up, for a start that no command makes. */
  async started() {
    const [cwd, ...args] = (await eventually(() => this.box.read(`${this.at}.start`))).split('\0').slice(0, -1);
    return { cwd, args };
  }

  get input(): string {
    return this.box.read(`${this.at}.input`);
  }

  variable(name: string): string | undefined {
    return new RegExp(`^${name}=(.*)$`, 'm').exec(this.box.read(`${this.at}.env`))?.[1];
  }

  /** Each script is a new file, because the shell may not yet have read to the end of the last. */
  private async starts(script: string): Promise<void> {
    await writeFile(`${this.at}.next`, `${script}\n`);
    await rename(`${this.at}.next`, `${this.at}.script`);
    // Opened like this, it fails until the puppet is there to read it.
    await eventually(() => writeFile(`${this.at}.pipe`, '\n', { flag: constants.O_WRONLY | constants.O_NONBLOCK }));
  }

  /** Returns what the shell text wrote to descriptor 3. */
  async does(shell: string): Promise<string> {
    await rm(`${this.at}.done`, { force: true });
    await this.starts(`{ ${shell}\n} 3> "$at.out"; mv "$at.out" "$at.done"`);
    return eventually(() => this.box.read(`${this.at}.done`));
  }

  async exits(code: number): Promise<void> {
    await this.starts(`exit ${code}`);
    await this.box.until('exited', this.name);
  }

  async prints(output: string): Promise<void> {
    this.box.write(`${this.at}.print`, output);
    await this.does('cat "$at.print"');
  }

  reports(status: string): Promise<void> {
    return this.prints(`\x1b]7501;state=${status}\x07`);
  }

  /** Calls a hook as an agent would, and returns its answer. */
  hook(event: string, fields: object = {}, command = 'hook'): Promise<string> {
    this.box.write(`${this.at}.payload`, JSON.stringify({ hook_event_name: event, ...fields }));
    return this.does(`"$SPINNEY_HOOK" ${command} < "$at.payload" >&3`);
  }

  async is(state: string): Promise<void> {
    await eventually(async () => {
      const now = (await this.box.session(this.name)).state;
      if (now !== state) throw new Error(`${this.name} is ${now}, not ${state}.`);
    });
  }
}
