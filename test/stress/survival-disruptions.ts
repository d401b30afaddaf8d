// What is done to the servers and their clients. None of it may end a program or lose a line.

import { readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import { signal, waitForExit } from '../../src/os/processes/process.ts';
import { TAKE_OVER } from '../../src/sessions/process/successor.ts';
import { eventually } from '../support/eventually.ts';
import type { Dice } from './dice.ts';
import { commandOf, statusOf } from './gauges.ts';
import type { Agent, Typist } from './survival-residents.ts';
import type { Stage } from './survival-stage.ts';

/** A little longer than a project server takes to start and reclaim its panes. */
const START_MS = 400;

export interface Target {
  stage: Stage;
  dice: Dice;
  repo: string;
  typist: Typist;
  agents: Agent[];
  openUi(): Promise<void>;
}

export async function kill(pid: number): Promise<void> {
  signal(pid, 'SIGKILL');
  expect(await waitForExit([pid], 30_000)).toEqual([]);
}

export async function freeze(pid: number): Promise<void> {
  signal(pid, 'SIGSTOP');
  await eventually(() => expect(statusOf(pid).state ?? 'Z').toMatch(/[TZ]/));
}

async function restart({ stage, repo }: Target): Promise<void> {
  const before = await stage.terminalServer();
  expect(await stage.json(repo, 'server', 'restart')).toEqual({ restarted: true });
  expect((await stage.terminalServer()).pid).not.toBe(before.pid);
}

/** Keys, drawing and hooks need no project server. */
async function whileFrozen(target: Target, end: NodeJS.Signals, act: () => Promise<unknown>): Promise<void> {
  const pid = await target.stage.projectServer(target.repo);
  await freeze(pid);
  try {
    await act();
    await Promise.all([target.typist.typeAndSee(), ...target.agents.map(({ signing }) => signing)]);
  } finally {
    signal(pid, end);
  }
}

/** Undefined if it was too quick to be seen. */
async function findSuccessor(old: number, until: Promise<unknown>): Promise<number | undefined> {
  let isOver = false;
  void Promise.allSettled([until]).then(() => {
    isOver = true;
  });
  for (; !isOver; await delay(5)) {
    const children = readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && statusOf(pid).parent === old);
    const found = children.find((pid) => commandOf(pid).endsWith(TAKE_OVER));
    if (found) return Number(found);
  }
  return undefined;
}

/** Each resolves to false if it found nothing to disrupt. */
export const DISRUPTIONS = {
  async 'project server killed'({ stage, repo }: Target) {
    await kill(await stage.projectServer(repo));
  },

  async 'project server killed, and the next as it starts'({ stage, repo, dice }: Target) {
    const first = await stage.projectServer(repo);
    await kill(first);
    const next = await stage.projectServer(repo, first);
    await delay(dice.below(START_MS));
    await kill(next);
  },

  'project server frozen, then killed': (target: Target) =>
    whileFrozen(target, 'SIGKILL', () => delay(target.dice.below(1200))),

  'project server frozen, then thawed': (target: Target) =>
    whileFrozen(target, 'SIGCONT', () => delay(target.dice.below(1200))),

  restart,

  async 'restart, with a project server killed in the middle'(target: Target) {
    const { stage, dice } = target;
    const [victim, afterMs] = [dice.pick(stage.repos), dice.below(1200)];
    await Promise.all([restart(target), delay(afterMs).then(async () => kill(await stage.projectServer(victim)))]);
  },

  'restart, with the other project server frozen': (target: Target) =>
    whileFrozen(target, target.dice.pick(['SIGKILL', 'SIGCONT'] as const), () =>
      restart({ ...target, repo: target.stage.repos.find((repo) => repo !== target.repo) }),
    ),

  async 'restart, with the successor killed'({ stage, repo, dice }: Target) {
    const old = await stage.terminalServer();
    const { ino } = statSync(old.socket);
    const restarting = stage.json(repo, 'server', 'restart');
    const successor = await findSuccessor(old.pid, restarting);
    await delay(dice.below(100));
    if (successor) await freeze(successor);
    // Once it listens it may be told to go ahead, and its death is then the terminal server's own.
    const listens = readdirSync(dirname(old.socket)).some((name) => /^\w+\.new$/.test(name));
    const isInTime = !!successor && !listens && statSync(old.socket).ino === ino;
    signal(successor, isInTime ? 'SIGKILL' : 'SIGCONT');
    expect(await restarting).toMatchObject(isInTime ? { error: { code: 'restart-failed' } } : { restarted: true });
    if (isInTime) expect((await stage.terminalServer()).pid).toBe(old.pid);
    return isInTime;
  },

  'UI killed': ({ typist, openUi }: Target) =>
    typist.whileResting(async () => {
      await kill(typist.screen.pty.pid);
      await openUi();
    }),

  async 'waiting command killed'({ stage, dice }: Target) {
    return stage.waiting.size > 0 && dice.pick([...stage.waiting]).kill('SIGKILL');
  },
};

export const ODDS: Record<keyof typeof DISRUPTIONS, number> = {
  'project server killed': 12,
  'project server killed, and the next as it starts': 6,
  'project server frozen, then killed': 4,
  'project server frozen, then thawed': 4,
  restart: 6,
  'restart, with a project server killed in the middle': 5,
  'restart, with the other project server frozen': 1,
  'restart, with the successor killed': 4,
  'UI killed': 3,
  'waiting command killed': 5,
};
