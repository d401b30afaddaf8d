import type { Socket } from 'node:net';

/**
 * On macOS, Node makes each descriptor that it passes to a child blocking, for every process that shares it. One read
 * of a quiet pty would then stop the server. Node has no public call to undo that.
 */
export function makeNonBlocking(stream: Socket): void {
  if (!stream.destroyed)
    (stream as unknown as { _handle: { setBlocking(on: boolean): void } })._handle.setBlocking(false);
}
