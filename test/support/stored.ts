// A sandbox's repository and stored state as one JSON file, by each path from the repository.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { CHECKOUT, type Sandbox } from './sandbox.ts';

type Stored = string | { link: string } | { base64: string } | { program: string };

function* filesUnder(folder: string): Generator<string> {
  for (const entry of existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : []) {
    if (entry.isDirectory()) yield* filesUnder(join(folder, entry.name));
    else if (!entry.name.endsWith('.sample')) yield join(folder, entry.name);
  }
}

function storedForm(path: string): Stored {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) return { link: readlinkSync(path) };
  const bytes = readFileSync(path);
  const text = bytes.toString();
  if (text.includes('\0') || !Buffer.from(text).equals(bytes)) return { base64: bytes.toString('base64') };
  return stats.mode & 0o100 ? { program: text } : text;
}

/** With no path of this machine in it. */
export function record(box: Sandbox, host = box): string {
  const paths = [box.repo, join(box.home, '.local/state')].flatMap((folder) => [...filesUnder(folder)]);
  const files = Object.fromEntries(paths.map((path) => [relative(box.repo, path), storedForm(path)]));
  return `${JSON.stringify(files, null, 2)}\n`
    .replaceAll(box.folder, '<sandbox>')
    .replaceAll(host.folder, '/host')
    .replaceAll(CHECKOUT, '/spinney/')
    .replaceAll(process.execPath, '/node');
}

export function restore(box: Sandbox, fixture: URL): void {
  const files = JSON.parse(readFileSync(fixture, 'utf8').replaceAll('<sandbox>', box.folder));
  rmSync(box.repo, { recursive: true });
  for (const [path, file] of Object.entries<Stored>(files)) {
    mkdirSync(dirname(join(box.repo, path)), { recursive: true });
    if (typeof file === 'string') box.write(path, file);
    else if ('link' in file) symlinkSync(file.link, join(box.repo, path));
    else if ('program' in file) box.write(path, file.program, 0o700);
    else box.write(path, Buffer.from(file.base64, 'base64'));
  }
  // The trash in a fixture only gets older.
  box.settings({ trashDays: 100_000 });
}
