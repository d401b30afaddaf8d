/** The most that one character or number takes. */
const MAX_PIECE_BYTES = 16;
const ZERO = 0x30;

/** Collects what a terminal is to be sent. As a string, a frame's thousands of pieces would cost twice as much. */
export class Output {
  length = 0;
  private buffer = Buffer.alloc(0);

  /** Its first `length` are the output. */
  get bytes(): Buffer {
    return this.buffer;
  }

  /** For a short sequence. */
  ascii(text: string): void {
    const buffer = this.roomFor(text.length);
    for (let at = 0; at < text.length; at++) buffer[this.length++] = text.charCodeAt(at);
  }

  insert(at: number, ascii: string): void {
    const end = this.length + ascii.length;
    this.roomFor(ascii.length).copyWithin(at + ascii.length, at, this.length);
    this.length = at;
    this.ascii(ascii);
    this.length = end;
  }

  text(text: string): void {
    this.length += this.roomFor(3 * text.length).write(text, this.length);
  }

  character(code: number): void {
    const buffer = this.roomFor(MAX_PIECE_BYTES);
    if (code < 0x80) {
      buffer[this.length++] = code;
      return;
    }
    // UTF-8: the first byte says how many follow, and those have six bits each.
    const following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    buffer[this.length++] = (0xff80 >> following) | (code >> (6 * following));
    for (let shift = 6 * following - 6; shift >= 0; shift -= 6) buffer[this.length++] = 0x80 | ((code >> shift) & 0x3f);
  }

  /** A whole one that is not negative. */
  number(value: number): void {
    if (value >= 10) this.number((value / 10) | 0);
    this.character(ZERO + (value % 10));
  }

  toString(): string {
    return this.buffer.toString('utf8', 0, this.length);
  }

  private roomFor(count: number): Buffer {
    if (this.length + count > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * (this.length + count));
    return this.buffer;
  }
}
