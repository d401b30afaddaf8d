import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asBytes, fromBytes } from '../../src/base/bytes.ts';

const piece = fc
  .oneof(fc.uint8Array({ maxLength: 4 }), fc.string({ unit: 'binary', maxLength: 3 }))
  .map((each) => Buffer.from(each));

test('any bytes come back as they were', () => {
  const roundTrip = (pieces: Buffer[]) => {
    const bytes = Buffer.concat(pieces);
    expect(Buffer.from(asBytes(fromBytes(bytes)))).toEqual(bytes);
  };
  fc.assert(fc.property(fc.array(piece), roundTrip), { seed: 1, numRuns: 2000 });
});

test('the UTF-8 around a stray byte still reads as text', () => {
  expect(fromBytes(Buffer.concat([Buffer.from('é💀'), Buffer.of(0xe9), Buffer.from('日')])).toWellFormed()).toBe(
    'é💀\ufffd日',
  );
});
