import { existsSync, type FSWatcher, mkdirSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { placeOf, type Sandbox } from '../support/sandbox.ts';
import { isRunning } from '../support/scenario.ts';

export interface Fuse {
  /**
   * A shell pattern for the points that count. Around the server's git calls these are `before:COMMAND` and
   * `after:COMMAND`. Within one they are `inside:COMMAND:ref`, with a ref locked, and `inside:COMMAND:file`, halfway
   * through writing a checkout that has a `*.slow` file.
   */
  at: string;
  /** How many of them it takes. */
  count?: number;
  /** Without this, git dies with the server. With it, git stalls this long and then carries on. */
  gitLingersSeconds?: number;
  /** This one is stopped first, so that it starts no new project server until the test has killed or continued it. */
  terminalServer?: number;
}

/**
 * Shell text that defines `trip POINT`. It kills no process but the one that holds the project's claim.
 * An orphan's parent is 1, and `kill -9 -1` would end all that the user runs.
 */
const tripwire = (folder: string, claims: string) => `
trip() {
  [ "$SERVER" -ge 2 ] 2>/dev/null && read -r pattern count terminals linger 2>/dev/null < '${folder}/fuse' || return 0
  case $1 in $pattern) echo >> '${folder}/passed' ;; *) return 0 ;; esac
  while read -r _; do count=$((count - 1)); done < '${folder}/passed'
  [ $count -le 0 ] && ls -l '${claims}' | grep -q "pid.:$SERVER," && rm '${folder}/fuse' 2>/dev/null || return 0
  echo "$CALL $1" > '${folder}/blown'
  [ $terminals -lt 2 ] || kill -STOP $terminals
  [ -n "$linger" ] || kill -9 -$SERVER
  kill -9 $SERVER
  sleep $linger
}`;

/** Stands in for git, and passes over any call but the server's. */
const wrapper = (git: string, folder: string) => `
[ "$1" = --no-optional-locks ] || exec '${git}' "$@"
for COMMAND; do case $COMMAND in -* | *=*) ;; *) break ;; esac; done
export SERVER=$PPID CALL=$$ COMMAND
trip before:$COMMAND
case $COMMAND in merge | switch)
  echo $$ > '${folder}/moving'
  while [ -e '${folder}/user' ]; do sleep 0.01; done
esac
'${git}' "$@"
code=$?
trip after:$COMMAND
exit $code`;

/** Kills a sandbox's project server with SIGKILL, at a chosen point of its work. */
export class Killer {
  private readonly folder: string;
  private readonly stateDir: string;
  private watcher?: FSWatcher;

  constructor(box: Sandbox) {
    this.folder = join(box.folder, 'killer');
    this.stateDir = join(box.repo, '.git/spinney');
    mkdirSync(this.folder);
    const trip = tripwire(this.folder, join(this.stateDir, 'server'));
    rmSync(join(box.bin, 'git'));
    box.script('git', `${trip}\n${wrapper(placeOf('git'), this.folder)}`);
    box.hook('reference-transaction', `${trip}\n[ $1 != prepared ] || trip inside:$COMMAND:ref`);
    box.script('smudge', `${trip}\ntrip inside:$COMMAND:file\nexec cat`);
    box.write('.git/info/attributes', '*.slow filter=slow\n');
    box.git('config', 'filter.slow.smudge', 'smudge');
  }

  arm({ at, count = 1, gitLingersSeconds, terminalServer = 0 }: Fuse): void {
    writeFileSync(join(this.folder, 'passed'), '');
    writeFileSync(join(this.folder, 'next'), `${at} ${count} ${terminalServer} ${gitLingersSeconds ?? ''}\n`);
    renameSync(join(this.folder, 'next'), join(this.folder, 'fuse'));
  }

  /** For the steps between git calls: a fuse that blows just after the `count`th write of the journal. */
  armAtWrite(count: number, server: number, kill: () => void): void {
    let left = count;
    this.watcher = watch(this.stateDir, (_event, file) => {
      if (file !== 'worktrees.json' || --left !== 0) return;
      kill();
      writeFileSync(join(this.folder, 'blown'), `${server} write:${count}`);
    });
  }

  /** Gives the point at which the fuse blew, if it did, and a wait for the git call that was at that point. */
  disarm(): { point: string; gitEnded(): Promise<void> } | undefined {
    const blown = join(this.folder, 'blown');
    this.watcher?.close();
    rmSync(join(this.folder, 'fuse'), { force: true });
    if (!existsSync(blown)) return undefined;
    const [call, point] = readFileSync(blown, 'utf8').trim().split(' ');
    rmSync(blown);
    return { point, gitEnded: () => eventually(() => expect(isRunning(Number(call))).toBe(false)) };
  }

  /**
   * Does something of the user's, unless the server's git is moving a branch. Git reads the index before it locks it,
   * so two commands in one checkout can lose each other's changes to it, whoever runs them.
   */
  betweenMoves(act: (isSafe: boolean) => void): void {
    const [user, moving] = [join(this.folder, 'user'), join(this.folder, 'moving')];
    writeFileSync(user, '');
    try {
      act(!existsSync(moving) || !isRunning(Number(readFileSync(moving, 'utf8'))));
    } finally {
      rmSync(user);
    }
  }
}
