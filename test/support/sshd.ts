import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'vitest';
import which from 'which';
import type { Host } from '../../src/ssh/host-list.ts';
import { Sandbox } from './sandbox.ts';

export const SSHD = which.sync('sshd', { path: `${process.env.PATH}:/usr/sbin:/sbin`, nothrow: true });

/**
 * sshd gives each terminal to the group "tty". Where the system has not done so already, only root can, so for anyone
 * else it runs in a user namespace in which that is the name of their own group.
 */
const AS_TTY_GROUP =
  process.platform === 'linux' &&
  process.getuid() !== 0 &&
  !/^devpts .*gid=/m.test(readFileSync('/proc/mounts', 'utf8'))
    ? [which.sync('unshare'), `--map-user=${process.getuid()}`, '--map-group=tty']
    : [];

export interface SshdOptions {
  /** The host's name in Spinney, and its alias in the client's ssh config. */
  name?: string;
  /** The account's login shell. */
  shell?: string;
  /** Of the client's key. */
  passphrase?: string;
  /** False leaves the host's key out of known_hosts. */
  isKnown?: boolean;
  /** More lines for sshd_config. */
  config?: string[];
}

/** Without OpenSSH's server the test is skipped, except in CI. */
export function needSshd(skip: TestContext['skip']): void {
  if (SSHD) return;
  if (process.env.SPINNEY_TEST_REQUIRE_ALL) throw new Error('sshd is required, and is not installed.');
  skip('sshd is not installed');
}

/**
 * A host for a sandbox: a real sshd with keys, config and a home of its own. We listen on loopback and run `sshd -i`
 * for each connection, which lets a test cut, stall and count the link. Dispose of it before the sandbox.
 */
export class Sshd {
  /** The other machine: its home, PATH and repository. Its commands run there directly, without ssh. */
  readonly remote = new Sandbox();
  readonly name: string;
  /** How many connections have been accepted. */
  connections = 0;
  /** Bytes on the wire. */
  readonly bytes = { toHost: 0, fromHost: 0 };
  private readonly listener = createServer({ noDelay: true }, (socket) => this.accept(socket));
  private readonly links = new Map<Socket, ChildProcess | undefined>();
  private readonly folder = join(this.remote.folder, 'sshd');
  private state: 'up' | 'cut' | 'stalled' = 'up';

  static async start(box: Sandbox, options: SshdOptions = {}): Promise<Sshd> {
    const sshd = new Sshd(box, options);
    await once(sshd.listener.listen(0, '127.0.0.1'), 'listening');
    sshd.configureServer();
    sshd.configureClient();
    return sshd;
  }

  private constructor(
    private readonly box: Sandbox,
    private readonly options: SshdOptions,
  ) {
    this.name = options.name ?? 'box';
  }

  get port(): number {
    return (this.listener.address() as AddressInfo).port;
  }

  get host(): Host {
    return { name: this.name, destination: this.name, path: this.remote.repo };
  }

  /** What `spinney host add` takes. */
  get address(): string {
    return `${this.name}:${this.remote.repo}`;
  }

  get knownHosts(): string {
    return join(this.folder, 'known_hosts');
  }

  add(): Promise<string> {
    return this.box.run('host', 'add', this.name, this.address);
  }

  /** Drops every connection, and each new one at once. */
  cut(): void {
    this.state = 'cut';
    for (const socket of this.links.keys()) socket.destroy();
  }

  /** Connections stay open and new ones are accepted, but nothing gets through. */
  stall(): void {
    this.state = 'stalled';
    for (const [socket, sshd] of this.links) {
      socket.pause();
      sshd?.stdout?.pause();
    }
  }

  /** New connections work again. Stalled ones carry on, unless `forNewOnly`, as after a change of network. */
  restore({ forNewOnly = false } = {}): void {
    this.state = 'up';
    if (forNewOnly) return;
    for (const [socket, sshd] of this.links) {
      if (sshd) sshd.stdout?.resume();
      else this.serve(socket);
      socket.resume();
    }
  }

  /** Cuts the link once so many more bytes have gone to the host. */
  async cutAfter(bytes: number): Promise<void> {
    const limit = this.bytes.toHost + bytes;
    while (this.bytes.toHost < limit) await once(this.listener, 'sent');
    this.cut();
  }

  /** A master ends when its connection does, and so does all that sshd started for it. */
  async dispose(): Promise<void> {
    const running = [...this.links.values()].filter((sshd) => sshd?.exitCode === null && !sshd.signalCode);
    const ended = running.map((sshd) => once(sshd as ChildProcess, 'exit'));
    this.cut();
    this.listener.close();
    await Promise.all(ended);
    await this.remote.dispose();
  }

  private accept(socket: Socket): void {
    this.connections++;
    socket.on('error', () => {});
    if (this.state === 'cut') return void socket.destroy();
    this.links.set(socket, undefined);
    socket.on('close', () => {
      this.links.get(socket)?.stdin?.destroy();
      this.links.get(socket)?.stdout?.destroy();
      this.links.delete(socket);
    });
    if (this.state === 'up') this.serve(socket);
  }

  private serve(socket: Socket): void {
    const [program, ...args] = [
      ...AS_TTY_GROUP,
      SSHD,
      '-i',
      '-f',
      join(this.folder, 'sshd_config'),
      '-E',
      join(this.folder, 'log'),
    ];
    const sshd = spawn(program, args, { env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
    this.links.set(socket, sshd);
    sshd.stdin.on('error', () => {});
    socket.on('data', (chunk) => {
      this.bytes.toHost += chunk.length;
      sshd.stdin.write(chunk);
      this.listener.emit('sent');
    });
    sshd.stdout.on('data', (chunk) => {
      this.bytes.fromHost += chunk.length;
      socket.write(chunk);
    });
    sshd.stdout.on('end', () => socket.end());
  }

  private makeKey(name: string, passphrase = ''): string {
    const file = join(this.folder, name);
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', passphrase, '-C', name, '-f', file], {
      env: { PATH: process.env.PATH },
    });
    return file;
  }

  private configureServer(): void {
    const { remote, folder } = this;
    const { shell = '/bin/sh', passphrase, config = [] } = this.options;
    mkdirSync(folder);
    // sshd needs this empty folder when it runs as root, and its package leaves that to the service.
    if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
    for (const program of ['chmod', 'mv']) remote.allow(program);
    // /etc/profile puts this machine's programs back on the PATH.
    for (const file of ['.profile', '.zprofile'])
      remote.write(join(remote.home, file), `PATH='${remote.bin}'\nPS1='$ '\n`);
    const { TERM, COLORTERM, ...env } = { ...remote.env, SHELL: shell } as Record<string, string>;
    const lines = [
      ...config,
      `HostKey ${this.makeKey('host_key')}`,
      `AuthorizedKeysFile ${this.makeKey('client_key', passphrase)}.pub`,
      'AuthenticationMethods publickey',
      'StrictModes no',
      'UsePAM no',
      'PermitUserRC no',
      'PrintMotd no',
      'PrintLastLog no',
      `SetEnv ${Object.entries(env)
        .map(([name, value]) => `"${name}=${value}"`)
        .join(' ')}`,
      // sshd takes the home and the shell from the real account.
      'ForceCommand cd && exec "$SHELL" -c "$SSH_ORIGINAL_COMMAND"',
    ];
    writeFileSync(join(folder, 'sshd_config'), `${lines.join('\n')}\n`);
  }

  /** ssh finds its files by the account and not by HOME, so the sandbox's `ssh` is told of a config that names them all. */
  private configureClient(): void {
    const { box, folder, name } = this;
    const config = join(box.folder, 'ssh_config');
    if (!existsSync(config)) {
      // So that a busy machine is never taken for a silent host. A test of a limit takes this away.
      box.env.SPINNEY_HOST_PATIENCE = '6';
      box.script('ssh', `exec '${which.sync('ssh')}' -F '${config}' "$@"`);
      const forAll = [
        'IdentityFile none',
        'IdentitiesOnly yes',
        'IdentityAgent none',
        'GlobalKnownHostsFile /dev/null',
      ];
      writeFileSync(config, `${forAll.join('\n')}\n`);
    }
    const key = readFileSync(join(folder, 'host_key.pub'), 'utf8');
    writeFileSync(this.knownHosts, this.options.isKnown === false ? '' : `[127.0.0.1]:${this.port} ${key}`);
    const lines = [
      `Host ${name}`,
      'HostName 127.0.0.1',
      `Port ${this.port}`,
      `User ${userInfo().username}`,
      `IdentityFile ${join(folder, 'client_key')}`,
      `UserKnownHostsFile ${this.knownHosts}`,
      // The default exchange costs ten times the CPU.
      'KexAlgorithms curve25519-sha256',
    ];
    appendFileSync(config, `${lines.join('\n')}\n`);
  }
}
