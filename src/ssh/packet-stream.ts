import { Duplex, type Readable, type Writable } from 'node:stream';
import { deflateRawSync, inflateRawSync } from 'node:zlib';

/** Each packet starts with its length. No compressed text is as short as the two that mean something else. */
const HEADER_BYTES = 2;
const BEAT = 0;
const RECEIPT = 1;
/** Of text in one packet, which compressed still fits its header. */
const MAX_PIECE_BYTES = 32 * 1024;
/** More would compress a little better, and take longer over every key. */
const HISTORY_BYTES = 8 * 1024;

/** A receipt goes back for each so many bytes, as compressed. */
const RECEIPT_BYTES = 16 * 1024;
/**
 * How much may be on its way. ssh would take 2 MB, which on a slow link is many seconds of stale frames ahead of each
 * echo. Held to this, the server sees a slow client and skips frames. It allows 640 KB a second at a round trip of 100 ms.
 */
const WINDOW_BYTES = 4 * RECEIPT_BYTES;
/** Silence is counted in ticks and not by the clock, so that our own pauses are not blamed on the peer. */
const TICK_MS = 1000;

export interface Heartbeat {
  /** After sending nothing for this long, show that we are still here. */
  beatMs: number;
  /** After hearing nothing for this long, close. */
  silenceMs: number;
}

/** For an end whose link has closed to send all the same. */
export const LAST_BEAT = Buffer.alloc(HEADER_BYTES, BEAT);

/** One direction's recent text, as the dictionary for its next packet. A zlib stream would send each key through a thread. */
class History {
  private dictionary: Buffer = Buffer.alloc(1);

  compress(text: Buffer): Buffer {
    const packed = deflateRawSync(text, { dictionary: this.dictionary, windowBits: 14, memLevel: 6 });
    this.add(text);
    return packed;
  }

  expand(packed: Buffer): Buffer {
    const text = inflateRawSync(packed, { dictionary: this.dictionary, maxOutputLength: MAX_PIECE_BYTES });
    this.add(text);
    return text;
  }

  private add(text: Buffer): void {
    this.dictionary = Buffer.concat([this.dictionary, text]).subarray(-HISTORY_BYTES);
  }
}

/** The protocol's bytes between a client and a relay: compressed, paced, and closed when the other end falls silent. */
export class PacketStream extends Duplex {
  private readonly sent = new History();
  private readonly received = new History();
  private readonly ticker = setInterval(() => this.tick(), TICK_MS).unref();
  private unsent?: { text: Buffer; done(): void };
  private unread: Buffer = Buffer.alloc(0);
  private bytesInFlight = 0;
  private bytesUnreceipted = 0;
  private msSinceSent = 0;
  private msSinceHeard = 0;

  constructor(
    incoming: Readable,
    private readonly outgoing: Writable,
    private readonly heartbeat: Heartbeat,
  ) {
    super();
    for (const stream of [incoming, outgoing]) stream.on('error', (error: Error) => this.destroy(error));
    incoming.on('data', (bytes: Buffer) => this.hear(bytes));
    incoming.on('close', () => this.push(null)).resume();
    // A write that waits for a receipt would keep a gentler end from ever closing.
    this.on('end', () => this.destroy());
  }

  /** Only a reader that keeps up sends receipts, which is what bounds our buffer. */
  override _read(): void {
    for (; this.bytesUnreceipted >= RECEIPT_BYTES; this.bytesUnreceipted -= RECEIPT_BYTES) this.send(RECEIPT);
  }

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    this.unsent = { text: Buffer.concat(chunks.map(({ chunk }) => chunk)), done };
    this.sendWhatFits();
  }

  override _final(done: () => void): void {
    this.outgoing.end(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.ticker);
    done(error);
  }

  private sendWhatFits(): void {
    const { unsent } = this;
    if (!unsent) return;
    while (unsent.text.length > 0) {
      if (this.bytesInFlight >= WINDOW_BYTES) return;
      const packed = this.sent.compress(unsent.text.subarray(0, MAX_PIECE_BYTES));
      unsent.text = unsent.text.subarray(MAX_PIECE_BYTES);
      this.bytesInFlight += packed.length;
      this.send(packed.length, packed);
    }
    this.unsent = undefined;
    unsent.done();
  }

  private send(header: number, body: Buffer = Buffer.alloc(0)): void {
    const packet = Buffer.concat([Buffer.alloc(HEADER_BYTES), body]);
    packet.writeUInt16BE(header);
    this.msSinceSent = 0;
    if (this.outgoing.writable) this.outgoing.write(packet);
  }

  private hear(bytes: Buffer): void {
    this.unread = Buffer.concat([this.unread, bytes]);
    while (this.unread.length >= HEADER_BYTES && !this.destroyed) {
      const header = this.unread.readUInt16BE();
      const end = HEADER_BYTES + (header > RECEIPT ? header : 0);
      if (this.unread.length < end) return;
      // Whole packets only, or stray output that reads as a long header would leave the link open and stuck.
      this.msSinceHeard = 0;
      const body = this.unread.subarray(HEADER_BYTES, end);
      this.unread = this.unread.subarray(end);
      if (header === RECEIPT) this.takeReceipt();
      else if (header !== BEAT) this.takeText(body);
    }
  }

  private takeReceipt(): void {
    this.bytesInFlight -= RECEIPT_BYTES;
    this.sendWhatFits();
  }

  private takeText(packed: Buffer): void {
    let text: Buffer;
    try {
      text = this.received.expand(packed);
    } catch (error) {
      return void this.destroy(error as Error);
    }
    this.bytesUnreceipted += packed.length;
    this.push(text);
  }

  private tick(): void {
    const { beatMs, silenceMs } = this.heartbeat;
    this.msSinceHeard += TICK_MS;
    this.msSinceSent += TICK_MS;
    if (this.msSinceHeard >= silenceMs) this.destroy(new Error('The other end has fallen silent.'));
    if (this.msSinceSent >= beatMs) this.send(BEAT);
  }
}
