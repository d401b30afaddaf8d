import { BUILD, BUILT_AT, PACKAGE_FOLDER, VERSION } from '../../base/install.ts';

/** A build of Spinney, and where it can be started. Every build reads this, so its fields must never change. */
export interface Install {
  build: string;
  version: string;
  /** In milliseconds. It orders the builds of one version. */
  builtAt: number;
  node: string;
  folder: string;
}

export const OWN_INSTALL: Install = {
  build: BUILD,
  version: VERSION,
  builtAt: BUILT_AT,
  node: process.execPath,
  folder: PACKAGE_FOLDER,
};

export function isNewer(one: Install, other: Install): boolean {
  const [ours, theirs] = [one, other].map(({ version }) =>
    version.split('.', 3).map((part) => Number.parseInt(part, 10)),
  );
  const byVersion = ours?.map((part, at) => part - (theirs?.[at] ?? 0)).find(Boolean);
  return one.build !== other.build && (byVersion ?? one.builtAt - other.builtAt) > 0;
}
