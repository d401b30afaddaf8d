// Saves V8's compiled form beside each script that is named. Run it with the flags that they will run under.
import { readFileSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';

for (const filename of process.argv.slice(2)) {
  // V8 would leave each function until its first call.
  setFlagsFromString('--no-lazy');
  const script = new Script(readFileSync(filename, 'utf8'), { filename });
  setFlagsFromString('--lazy');
  writeFileSync(`${filename}.v8`, script.createCachedData());
}
