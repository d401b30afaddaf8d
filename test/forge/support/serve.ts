import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Sandbox } from '../../support/sandbox.ts';
import type { ScriptedForge } from './scripted-forge.ts';

export const TOKEN = 'made-up-token';

export interface Request {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** Anything but a string is sent as JSON. */
  body?: unknown;
}

/** How one kind of forge shows a scripted one to its real tool. */
export interface Face {
  name: string;
  program: string;
  host: string;
  headRefOf(number: number): string;
  /** gh can be sent to a Unix socket, where it needs no certificate. */
  usesSocket?: boolean;
  /** Writes the tool's config. `address` is a socket's path, or a port of 127.0.0.1 as HOST:PORT. */
  logIn(box: Sandbox, host: string, address: string): void;
  /** It also acts out the troubles `rate-limited` and `logged-out`. */
  answer(forge: ScriptedForge, request: Request): Reply | Promise<Reply>;
}

/** Serves a scripted forge to the sandbox, until the returned function is called. */
export async function serve(box: Sandbox, face: Face, forge: ScriptedForge): Promise<() => void> {
  const server = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, `https://${headers.host}`);
    const request = { method, url, headers, body: await text(incoming) };
    forge.requests.push(`${method} ${url.pathname}`);
    if (forge.trouble === 'offline' || !server.listening) return response.destroy();
    forge.followPushes();
    const { status = 200, headers: more, body = '' } = await face.answer(forge, request);
    const isText = typeof body === 'string';
    response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json; charset=utf-8', ...more });
    return response.end(isText ? body : JSON.stringify(body));
  });
  const socket = join(box.folder, 'forge.sock');
  await once(server.listen(face.usesSocket ? { path: socket } : { host: '127.0.0.1', port: 0 }), 'listening');
  face.logIn(box, forge.host, face.usesSocket ? socket : `127.0.0.1:${(server.address() as AddressInfo).port}`);
  return () => server.close().closeAllConnections();
}
