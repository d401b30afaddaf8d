import { networkInterfaces } from 'node:os';
import { expect } from 'vitest';
import { forgeFor } from '../../../src/forge/choose.ts';
import type { Forge } from '../../../src/forge/forge.ts';
import { need, test } from '../../support/scenario.ts';
import { ScriptedForge } from './scripted-forge.ts';
import { type Face, serve } from './serve.ts';

interface Fixtures {
  /** The forge behind the sandbox's origin, with its tool on the PATH and logged in. */
  forge: ScriptedForge;
  /** Spinney's view of it, for tests that need no server. */
  client: Forge;
}

/** The scenario driver, with a forge. */
export function testOn(face: Face, host = face.host) {
  return test.extend<Fixtures>({
    forge: async ({ box, skip }, use) => {
      expect(Object.keys(networkInterfaces()), 'Run these with npm run test:forge').toEqual(['lo']);
      need(box, face.program, skip);
      const forge = new ScriptedForge(box, host, face.headRefOf);
      const stop = await serve(box, face, forge);
      await use(forge);
      stop();
    },
    client: async ({ box, forge }, use) => use(await forgeFor(forge.siteOf(), { env: box.env })),
  });
}
