// Compiling would be most of the start of a command, a hook, the guard, the UI or the server. So scripts/build.js makes
// each one script, with V8's compiled form beside it. Another release of V8 passes over that form.

function compiledForm(file: string): Buffer | undefined {
  try {
    return process.getBuiltinModule('node:fs').readFileSync(`${file}.v8`);
  } catch {
    return undefined;
  }
}

/** Imports nothing, since an import of `node:fs` alone makes Node load its streams, which takes over 10 ms. */
export function loadPart<Exports>(name: string): Exports {
  const filename = `${import.meta.dirname}/${name}.cjs`;
  const source = process.getBuiltinModule('node:fs').readFileSync(filename, 'utf8');
  const { Script } = process.getBuiltinModule('node:vm');
  const define = new Script(source, { filename, cachedData: compiledForm(filename) }).runInThisContext();
  const part = { exports: {} as Exports };
  define(part, (id: string) => process.getBuiltinModule(id) ?? loadPart(id), import.meta);
  return part.exports;
}
