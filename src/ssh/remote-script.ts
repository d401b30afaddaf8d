import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { errnoOf } from '../base/errors.ts';
import { signal } from '../os/processes/process.ts';
import { acquireLock } from './advisory-lock.ts';
import { type Ask, askpassEnvironment, listenForQuestions, type Question, startWatchdog } from './askpass.ts';
import * as errors from './errors.ts';
import type { Host } from './host-list.ts';
import { MARK } from './scripts.ts';
import { masterBirth, masterSocket, remoteCommand, retireMaster, sshArguments } from './ssh.ts';
import { hostTimeout, limitMs, type Wait } from './timeouts.ts';

/** How long to wait for another client's master, so as not to log in twice. */
const LOCK_TIMEOUT_MS = 3000;
/** A proxy command may hold ssh's output open after it has ended. */
const LAST_OUTPUT_MS = 200;
/** Of what a login script prints, only the end is kept. */
const MAX_KEPT = 64 * 1024;

/** Left to itself, ssh would then log in anew for this call, and again for each later one. */
const MASTER_IS_FULL = /Session open refused by peer/;
/** The host has opened our session, or the master is dead and ssh logs in itself. Either way, it is not hung. */
const MASTER_IS_CLEARED = /master session id|Stale control socket/;

export interface SshOptions {
  env: NodeJS.ProcessEnv;
  /** Without it ssh asks nothing, and a login that needs an answer is refused. */
  ask?: Ask;
  progress?(text: string): void;
  signal?: AbortSignal;
}

/** What a script has said: for each first word of a line, the rest of each such line. */
export type Answers = Map<string, string[]>;

/** It is hung, or has all the sessions that sshd allows on one connection. */
class UselessMaster extends Error {}

/** One run of a script on a host. */
export class RemoteScript {
  /** Told of each line as it comes. */
  onSaid?: (word: string, rest: string) => void;
  private readonly ssh: ChildProcessWithoutNullStreams;
  private readonly said: Answers = new Map();
  private readonly questions: ReturnType<typeof listenForQuestions>;
  private readonly stopWatchdog?: () => void;
  /** Bytes and not text, since a script may be followed by a program that speaks in binary. */
  private unread = Buffer.alloc(0);
  private timer?: NodeJS.Timeout;
  private stderr = '';
  private failure?: Error;
  private wake?: () => void;
  private isOver = false;

  /** Resolves once the script is running. */
  static async start(host: Host, script: string, args: string[], options: SshOptions): Promise<RemoteScript> {
    const { env, signal } = options;
    const deadline = Date.now() + limitMs('connect', env);
    const command = remoteCommand(script, args);
    const begin = async (doubtsMaster: boolean): Promise<RemoteScript> => {
      if (signal?.aborted) throw errors.cancelled(host);
      const started = new RemoteScript(host, command, options, deadline, doubtsMaster);
      await started.until('hello');
      return started;
    };

    const master = masterBirth(host, env);
    try {
      if (master) return await begin(true);
    } catch (error) {
      if (!(error instanceof UselessMaster)) throw error;
    }
    const unlock = await acquireLock(`${masterSocket(host, env)}.lock`, hostTimeout(LOCK_TIMEOUT_MS, env), signal);
    try {
      // Another client may have replaced it meanwhile.
      if (master && master === masterBirth(host, env)) await retireMaster(host, env);
      return await begin(false);
    } finally {
      unlock();
    }
  }

  private constructor(
    private readonly host: Host,
    command: string,
    private readonly options: SshOptions,
    private readonly deadline: number,
    private doubtsMaster: boolean,
  ) {
    const { env, ask, progress = () => {} } = options;
    this.questions = listenForQuestions(env, (question) => this.put(question), progress);
    // Its messages are how we know why it failed and whether a master works, whatever level the user's config sets.
    const flags = ['-T', `-oLogLevel=${doubtsMaster ? 'DEBUG1' : 'INFO'}`, ...(ask ? [] : ['-oBatchMode=yes'])];
    // Without a terminal of its own, ssh can neither ask there nor be ended from there.
    this.ssh = spawn('ssh', sshArguments(host, env, flags, command), {
      env: askpassEnvironment(env, this.questions.socket),
      cwd: '/',
      detached: true,
    });
    // Left behind, it would answer each question with an empty password.
    if (this.ssh.pid) this.stopWatchdog = startWatchdog(this.ssh.pid, this.questions.socket);
    this.ssh.on('error', (error) => this.fail(errnoOf(error) === 'ENOENT' ? errors.noSsh() : error));
    this.ssh.on('exit', (code) => setTimeout(() => this.onEnd(code), LAST_OUTPUT_MS).unref());
    this.ssh.on('close', (code) => this.onEnd(code));
    this.ssh.stdin.on('error', () => {});
    this.ssh.stdout.on('data', this.onOutput);
    this.ssh.stderr.setEncoding('utf8').on('data', this.onStderr);
    options.signal?.addEventListener('abort', this.onAbort);
    this.allow(doubtsMaster ? 'master' : deadline);
  }

  get input(): Writable {
    return this.ssh.stdin;
  }

  /** All that follows the word `ready`. */
  get output(): Readable {
    return this.ssh.stdout;
  }

  async until(...words: string[]): Promise<Answers> {
    while (!words.some((word) => this.said.has(word))) {
      if (this.failure) throw this.failure;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.said;
  }

  /** Limits what is waited for now, by its kind or by a deadline. Each limit replaces the last. */
  allow(wait: Wait | number): void {
    const ms = typeof wait === 'number' ? wait - Date.now() : limitMs(wait, this.options.env);
    clearTimeout(this.timer);
    if (!this.isOver) this.timer = setTimeout(() => this.onSilence(), ms);
  }

  /** Lets ssh deliver the rest of its input and end by itself. */
  leave(): void {
    this.ssh.stdout.destroy();
    (this.ssh.stderr as Socket).unref();
    this.ssh.unref();
  }

  kill(): void {
    const { pid, exitCode, signalCode } = this.ssh;
    // Its group holds a proxy command, which the master needs once there is one.
    if (pid && exitCode === null && !signalCode) signal(this.said.has('hello') ? pid : -pid, 'SIGTERM');
    this.ssh.stdin.destroy();
    this.leave();
  }

  private readonly onAbort = (): void => this.fail(errors.cancelled(this.host));

  /** Picks the script's answers out of whatever else the host prints. */
  private readonly onOutput = (chunk: Buffer): void => {
    this.unread = Buffer.concat([this.unread, chunk]);
    for (let end = this.unread.indexOf('\n'); end !== -1 && !this.isOver; end = this.unread.indexOf('\n')) {
      const [mark, word = '', ...rest] = this.unread.toString('utf8', 0, end).split(' ');
      this.unread = this.unread.subarray(end + 1);
      if (mark === MARK) this.hear(word, rest.join(' '));
    }
    this.unread = this.unread.subarray(-MAX_KEPT);
  };

  private readonly onStderr = (text: string): void => {
    this.stderr = (this.stderr + text).slice(-MAX_KEPT);
    if (!this.doubtsMaster) return;
    if (MASTER_IS_FULL.test(this.stderr)) this.fail(new UselessMaster());
    else if (MASTER_IS_CLEARED.test(this.stderr)) {
      this.doubtsMaster = false;
      this.allow(this.deadline);
    }
  };

  private get complaints(): string {
    return this.stderr.replace(/^debug1: .*\r?\n/gm, '');
  }

  private hear(word: string, rest: string): void {
    this.said.set(word, [...(this.said.get(word) ?? []), rest]);
    this.onSaid?.(word, rest);
    this.allow(word === 'refused' ? 'lastWords' : 'silence');
    if (word === 'hello') {
      this.doubtsMaster = false;
      this.endLogin();
      // Until now it held the login's banner and chatter.
      this.stderr = '';
    }
    if (word === 'done' || word === 'ready') this.settle();
    if (word === 'done') this.kill();
    if (word === 'ready') this.ssh.stdout.off('data', this.onOutput).pause().unshift(this.unread);
    this.wake?.();
  }

  /** From here on ssh has no questions, and the end of its input ends it. */
  private endLogin(): void {
    this.questions.close();
    this.stopWatchdog?.();
  }

  private onSilence(): void {
    const { host, options } = this;
    const connectMs = limitMs('connect', options.env);
    if (this.doubtsMaster) this.fail(new UselessMaster());
    else if (this.said.has('refused')) this.onEnd(1);
    else if (this.said.has('hello')) this.fail(errors.stoppedAnswering(host, limitMs('silence', options.env)));
    // ssh makes its socket once it is logged in.
    else if (masterBirth(host, options.env)) this.fail(errors.stoppedAnswering(host, connectMs));
    else this.fail(errors.neverAnswered(host, connectMs, this.complaints));
  }

  /** A refusal waits for this, since what explains it comes by another pipe. */
  private onEnd(code: number | null): void {
    const { host, said, complaints: stderr } = this;
    const [reason, ...detail] = said.get('refused')?.[0]?.split(' ') ?? [];
    if (reason) this.fail(errors.refusedBy(host, reason, detail.join(' '), stderr));
    else if (said.has('hello')) this.fail(errors.brokeOff(host, code, stderr, said.get('starting')?.[0]));
    else this.fail(errors.couldNotLogIn(host, code, stderr, this.options.ask !== undefined));
  }

  private async put(question: Question): ReturnType<Ask> {
    const { ask } = this.options;
    // BatchMode does not reach the ssh that goes to a jump host.
    if (!ask) return void this.fail(errors.unanswered(this.host, question));
    clearTimeout(this.timer);
    const answer = await ask(question).catch(() => undefined);
    // Left to itself, ssh would try an empty password and ask again.
    if (answer === undefined) this.onAbort();
    else this.allow('connect');
    return answer;
  }

  private fail(error: Error): void {
    if (this.isOver) return;
    this.failure = error;
    this.settle();
    this.kill();
    this.wake?.();
  }

  private settle(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    this.endLogin();
    this.options.signal?.removeEventListener('abort', this.onAbort);
  }
}
