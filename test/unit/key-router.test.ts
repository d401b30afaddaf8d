import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { TYPING_GAP_MS } from '../../src/protocol/keys.ts';
import { KeyRouter } from '../../src/sessions/view/key-router.ts';
import { InputDecoder } from '../../src/terminal/input/decoder.ts';
import { Desk, PREFIX } from '../support/desk.ts';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

const settings = { directKeys: { next: 'Alt+o', previous: 'Ctrl+h' } };

/** A desk behind the terminal server's router. What each says to the other waits until the test delivers it. */
class RoutedDesk {
  readonly desk = new Desk(3, { settings });
  /** How often the UI has been woken. */
  wakings = 0;
  private readonly toUi = [];
  private readonly toServer = [];
  private handled = 0;
  private readonly router = new KeyRouter(
    (pane, input) => this.desk.ui.client.tell('input', { session: pane, data: input.key ?? input.paste }),
    (keys) => this.toUi.push(keys),
  );

  constructor() {
    this.offerRoute();
    this.settle();
  }

  type(text: string): void {
    this.router.take(new InputDecoder().push(Buffer.from(text)));
  }

  offerRoute(): void {
    this.toServer.push({ handled: this.handled, route: this.desk.keyboard.directRoute });
  }

  uiReads(): void {
    const keys = this.toUi.shift();
    if (!keys) return;
    this.wakings++;
    this.desk.keyboard.noteDirect(keys);
    for (const input of keys.inputs) this.desk.keyboard.route(input);
    this.handled = keys.number;
    this.offerRoute();
  }

  serverReads(): void {
    if (this.toServer.length > 0) this.router.setRoute(this.toServer.shift());
  }

  settle(): void {
    while (this.toUi.length + this.toServer.length > 0) {
      this.uiReads();
      this.serverReads();
    }
  }
}

test('however late the UI is, each key reaches the pane that it would reach through the UI alone', () => {
  const chords = ['1', '2', '3', 'o', 's', '{', PREFIX].map((key) => PREFIX + key);
  const text = fc.constantFrom(
    'e',
    'é',
    'gy',
    '\r',
    '\x1b[200~pasted\x1b[201~',
    '\x1bo',
    '\x1b[104;5u',
    '\x1bщ',
    ...chords,
  );
  const steps = fc.array(fc.oneof(text, fc.constantFrom('uiReads', 'serverReads')), { maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(steps, (all) => {
      const [routed, plain] = [new RoutedDesk(), new Desk(3, { settings })];
      for (const step of all) {
        if (step in routed) {
          routed[step]();
        } else {
          routed.type(step);
          plain.type(step);
        }
      }
      routed.settle();
      expect([routed.desk.typed, routed.desk.state.focus]).toEqual([plain.typed, plain.state.focus]);
    }),
  );
});

test('a key reaches its pane before the UI has heard of it', () => {
  const routed = new RoutedDesk();
  routed.type('ls\r');
  routed.settle();
  expect([routed.desk.typed, routed.wakings]).toEqual([{ s1: 'ls\r' }, 0]);
});

test('steady typing wakes the UI seldom, yet it never sees a pause in it', () => {
  const routed = new RoutedDesk();
  let longestPause = 0;
  for (const gapMs of [20, ...Array(100).fill(50), 290, 20, 390, 20, 600, 20, 690, 20]) {
    routed.type('x');
    for (let waited = 0; waited < gapMs; waited += 10) {
      vi.advanceTimersByTime(10);
      routed.settle();
      longestPause = Math.max(longestPause, performance.now() - routed.desk.keyboard.lastKeyAt);
    }
  }
  expect(longestPause).toBeLessThan(TYPING_GAP_MS);
  expect(routed.wakings).toBeLessThan(10);
});

test('the UI learns when the typing stopped', () => {
  const routed = new RoutedDesk();
  routed.type('a');
  vi.advanceTimersByTime(100);
  routed.type('b');
  const stoppedAt = performance.now();
  for (let waited = 0; waited < TYPING_GAP_MS; waited++) {
    vi.advanceTimersByTime(1);
    routed.settle();
  }
  expect(routed.desk.keyboard.lastKeyAt).toBe(stoppedAt);
});

test.for([0, 20])('typing that loses its pane after %i ms does not go on to the next', (ms) => {
  const routed = new RoutedDesk();
  routed.type('one');
  vi.advanceTimersByTime(ms);
  routed.desk.lose('s1');
  routed.offerRoute();
  routed.serverReads();
  routed.type('two');
  routed.settle();
  vi.advanceTimersByTime(1000);
  routed.type('three');
  routed.settle();
  expect(routed.desk.typed).toEqual({ s1: 'one', s2: 'three' });
});
