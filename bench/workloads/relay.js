// The least that a server and a client in Node can do: carry one program's bytes, and look at none of them.
import { writeSync } from 'node:fs';
import { connect, createServer } from 'node:net';

const [socketPath, program, ...args] = process.argv.slice(2);

if (program) {
  const { spawn } = await import('node-pty');
  createServer((socket) => {
    const pty = spawn(program, args, { encoding: null });
    pty.onData((bytes) => socket.write(bytes));
    // node-pty's own write goes through the thread pool.
    socket.on('data', (bytes) => writeSync(pty.fd, bytes)).on('close', () => pty.kill());
  }).listen(socketPath, () => console.log('listening'));
} else {
  const socket = connect(socketPath).on('data', (bytes) => writeSync(1, bytes));
  process.stdin.setRawMode(true).on('data', (bytes) => socket.write(bytes));
}
