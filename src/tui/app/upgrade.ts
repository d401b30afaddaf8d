// Once the servers are of a newer build, only that build's UI can talk to them. It runs in our place.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createElement } from 'react';
import { exists } from '../../base/files.ts';
import type { Project } from '../../base/project.ts';
import { parseOrNothing, writePrivately } from '../../base/state-file.ts';
import type { Install } from '../../protocol/connection/installs.ts';
import type { SavedLayout } from '../../protocol/sessions.ts';
import { NoticeDialog } from '../dialogs/notice.tsx';
import { fromSaved, toSaved } from './saved-state.ts';
import { focusedSession, isOutside, modalOnTop } from './state.ts';
import type { Ui } from './ui.ts';

const PASSED_ON_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGTERM'] as const;

/** What a UI leaves for its successor, which is of a later build. So fields may be added, but never changed. */
interface HandOver {
  /** The server may have missed its last changes. */
  layout: SavedLayout;
  commitMessages: [session: string, text: string][];
  /** The next keys were not meant for a pane. */
  hadKeyboard: boolean;
  /** What was in the field that had the keyboard, or else what was copied last. */
  typed?: string;
  copied?: string;
}

function handOverPath({ stateDir }: Project, pid: number): string {
  return join(stateDir, `ui-${pid}.json`);
}

/** Does not return: we end as the new UI does. */
export async function runSuccessor(ui: Ui, project: Project, install: Install): Promise<never> {
  const { state } = ui;
  const path = handOverPath(project, process.pid);
  const isCovered = modalOnTop(state) || state.overlays[state.focus ?? ''];
  const handOver: HandOver = {
    layout: toSaved(state),
    commitMessages: [...ui.commitMessages],
    // It opens on our own project, so keys for another's pane would go to the wrong one.
    hadKeyboard: !!(isCovered || state.inSidebar || state.isFiltering || focusedSession(state)?.project),
    typed: state.dialog?.typedText,
    copied: ui.clipboard.text,
  };
  await writePrivately(path, JSON.stringify(handOver));
  const checkout = ui.checkout && (await exists(ui.checkout)) ? ui.checkout : project.root;
  const args = [join(install.folder, 'bin/spinney.js'), '-C', isOutside(state) ? '/' : join(checkout, ui.subfolder)];
  const successor = spawn(install.node, args, { stdio: 'inherit' });
  for (const signal of PASSED_ON_SIGNALS) process.on(signal, () => successor.kill(signal));
  const [code, signal] = (await once(successor, 'exit')) as [number | null, NodeJS.Signals];
  // If it never got as far as reading that, what was typed is still there.
  if (!handOver.typed) await rm(path, { force: true });
  process.exit(code ?? 128 + constants.signals[signal]);
}

/** Carries on from the UI that has started us, if one has. */
export async function inherit(ui: Ui, project: Project): Promise<void> {
  const path = handOverPath(project, process.ppid);
  const handOver = parseOrNothing<HandOver>(await readFile(path, 'utf8').catch(() => ''));
  if (!handOver) return;
  await rm(path, { force: true });
  const { layout, commitMessages, hadKeyboard, typed, copied } = handOver;
  ui.update(fromSaved(layout, ui.state.sessions));
  for (const [session, text] of commitMessages) ui.commitMessages.set(session, text);
  ui.clipboard.text = typed || copied;
  if (!hadKeyboard) return ui.say('Spinney has been upgraded.');
  const kept = typed
    ? ` What you were writing is kept: open its dialog again, or paste it with ${ui.keyHint('paste')}.`
    : '';
  const text = `That has closed what you had open. Your sessions are running as before.${kept}`;
  ui.open('confirm', createElement(NoticeDialog, { title: 'Spinney has been upgraded', text }));
}
