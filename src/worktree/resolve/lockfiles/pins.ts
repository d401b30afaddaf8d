import { mapValues } from 'es-toolkit';
import type { Sides } from '../sides.ts';
import type { Lock, Pin } from './manager.ts';

function keyOf({ name, version, source }: Pin): string {
  return JSON.stringify([name, version, source]);
}

/** Why a lockfile that was made from two sides is not faithful to them, if it is not. */
export function faultOf(made: Lock, sides: Sides<Lock>): string | undefined {
  if (made.format !== sides.ours.format && made.format !== sides.theirs.format) return 'wrote it in another format';
  const { base, ours, theirs } = mapValues(sides, ({ pins }) => new Set(pins.map(keyOf)));
  const pinned = [...sides.ours.pins, ...sides.theirs.pins];
  const [keys, names] = [new Set(made.pins.map(keyOf)), new Set(made.pins.map(({ name }) => name))];
  const isDropped = (key: string): boolean => base.has(key) && !(ours.has(key) && theirs.has(key));
  // Between them, the two sides may have removed all that needed a package.
  const mayShrink = [...base].some(isDropped);
  const lost = pinned.find(
    (pin) => !keys.has(keyOf(pin)) && !isDropped(keyOf(pin)) && (names.has(pin.name) || !mayShrink),
  );
  if (lost) return `would not keep ${lost.name} at ${lost.version}`;
  const chosen = made.pins.find((pin) => !ours.has(keyOf(pin)) && !theirs.has(keyOf(pin)));
  return chosen && `chose ${chosen.name} ${chosen.version}, which neither side has locked`;
}
