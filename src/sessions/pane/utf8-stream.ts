/** Turns reads into text. Unlike a StringDecoder, it shows the start of a character that it is holding back. */
export class Utf8Stream {
  constructor(public held: number[] = []) {}

  decode(read: Buffer, length = read.length): string {
    const bytes = this.held.length > 0 ? Buffer.concat([Buffer.from(this.held), read.subarray(0, length)]) : read;
    const end = length + this.held.length;
    const whole = end - unfinishedAt(bytes, end);
    if (whole < end || this.held.length > 0) this.held = [...bytes.subarray(whole, end)];
    return bytes.toString('utf8', 0, whole);
  }
}

/** How many of the last bytes belong to a character that is not complete. */
function unfinishedAt(bytes: Buffer, end: number): number {
  for (let count = 1; count <= Math.min(3, end); count++) {
    const leadingOnes = Math.clz32(~((bytes[end - count] ?? 0) << 24));
    if (leadingOnes !== 1) return leadingOnes > count && leadingOnes <= 4 ? count : 0;
  }
  return 0;
}
