import { useEffect, useRef, useState } from 'react';
import { reportOf } from '../../base/errors.ts';
import type { Strategy } from '../../protocol/methods/landing.ts';
import type { Ui } from '../app/ui.ts';

interface AgentMessages {
  /** How many have yet to answer. */
  waiting: number;
  /** Why the last one that failed gave no message. */
  failure?: string;
  /** The ids of the sessions whose agents gave none. */
  failed: Set<string>;
  ask(sessions: string[], strategy?: Strategy): void;
  stop(): void;
}

/** Has sessions' agents write their commit messages, for as long as the dialog is open. */
export function useAgentMessages(ui: Ui, onMessage: (session: string, message: string) => unknown): AgentMessages {
  /** By session id. An answer counts only while its call is here. */
  const calls = useRef(new Map<string, Promise<unknown>>()).current;
  const failed = useRef(new Set<string>()).current;
  const [failure, setFailure] = useState<string>();
  const stop = useRef((): void => {
    for (const session of calls.keys()) ui.client.call('stopMessage', { session }).catch(() => {});
    calls.clear();
  }).current;
  useEffect(() => stop, [stop]);

  const askOne = (session: string, strategy?: Strategy): void => {
    const call = ui.client.call('writeMessage', { session, strategy });
    calls.set(session, call);
    const ifWanted = (use: () => void): void => {
      if (calls.get(session) !== call) return;
      calls.delete(session);
      use();
      ui.redraw();
    };
    call.then(
      ({ message }) => ifWanted(() => onMessage(session, message)),
      (error: unknown) => {
        const { message, details = [] } = reportOf(error);
        ifWanted(() => {
          failed.add(session);
          setFailure([message, ...details.slice(-1)].join(' '));
        });
      },
    );
  };
  const ask = (sessions: string[], strategy?: Strategy): void => {
    setFailure(undefined);
    for (const session of sessions) askOne(session, strategy);
  };
  return { waiting: calls.size, failure, failed, ask, stop };
}
