import { readFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { writePrivately } from '../base/state-file.ts';
import { size } from '../protocol/methods/declare.ts';
import { Emulator } from '../terminal/emulator/emulator.ts';

const format = z.object({ size, output: z.string() });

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
      const saved = format.parse(JSON.parse(readFileSync(this.pathOf(id), 'utf8')));
      const emulator = new Emulator(saved.size, scrollback);
      emulator.write(saved.output);
      return emulator;
    } catch {
      // A server that was killed saved nothing. The pane is blank then, as it is if the file is damaged.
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
