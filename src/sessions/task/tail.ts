/** The end of a stream of bytes. Only what is asked for is ever decoded, so a flood costs little. */
export class Tail {
  private chunks: Buffer[] = [];
  private size = 0;

  constructor(
    private readonly maxBytes: number,
    public isTruncated = false,
  ) {}

  get bytes(): Buffer {
    return Buffer.concat(this.chunks).subarray(-this.maxBytes);
  }

  get text(): string {
    const text = this.bytes.toString();
    // The cut may have fallen inside a character.
    return this.isTruncated ? text.replace(/^\ufffd{1,3}/, '') : text;
  }

  add(bytes: Buffer): void {
    this.chunks.push(bytes);
    this.size += bytes.length;
    this.isTruncated ||= this.size > this.maxBytes;
    if (this.size <= 2 * this.maxBytes) return;
    this.chunks = [this.bytes];
    this.size = this.maxBytes;
  }

  clear(): void {
    this.chunks = [];
    this.size = 0;
    this.isTruncated = false;
  }
}
