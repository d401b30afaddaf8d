import { readFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writePrivately } from '../base/state-file.ts';
import { Emulator } from './emulator.ts';

/** The last screens of ended sessions, so that an error can still be read after the server has left. */
export class SavedScreens {
  constructor(private readonly folder: string) {}

  async save(id: string, emulator: Emulator): Promise<void> {
    const text = JSON.stringify({ version: 1, size: emulator.size, output: emulator.serialise() });
    // Not recursive: if the repository has been moved, its old path must not come back.
    await mkdir(this.folder).catch(() => {});
    await writePrivately(this.pathOf(id), text);
  }

  load(id: string, scrollback: number): Emulator | undefined {
    try {
      const { size, output } = JSON.parse(readFileSync(this.pathOf(id), 'utf8'));
      const emulator = new Emulator(size, scrollback);
      emulator.write(output);
      return emulator;
    } catch {
      // A server that was killed saved nothing. The pane is blank then.
      return undefined;
    }
  }

  async delete(id: string): Promise<void> {
    await rm(this.pathOf(id), { force: true });
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
