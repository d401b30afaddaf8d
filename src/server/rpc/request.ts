import { PassThrough } from 'node:stream';
import { memoize } from 'es-toolkit';
import { loadSettings } from '../../config/settings.ts';
import type { Request, Services } from '../services.ts';
import { Subscriber } from '../status/subscriber.ts';
import { type CallerFacts, openRepository } from './caller.ts';
import { PassphrasePrompts } from './passphrase-prompts.ts';

/** What a connection adds to the facts about its client. */
type Link = Pick<Request, 'signal' | 'emit' | 'mutate' | 'subscriber'>;

export function newRequest(services: Services, facts: CallerFacts, link: Link): Request {
  const { project, sessions, merges } = services;
  const { env } = facts;
  const notify: Request['notify'] = (notice) => link.emit('notice', notice);
  const warnOnce = memoize((text: string) => notify({ level: 'warning', text }));
  return {
    ...facts,
    ...link,
    repository: openRepository(project, services.repository.store, env),
    passphrases: new PassphrasePrompts(link.emit, [link.signal, merges.closing]),
    subscriptions: new Set(),
    notify,
    session: () => (env.SPINNEY_SESSION_ID ? sessions.find(env.SPINNEY_SESSION_ID) : undefined),
    settings: async () => {
      const settings = await loadSettings(project, env);
      for (const text of settings.warnings) warnOnce(text);
      return settings;
    },
  };
}

/** Stands for a client of an earlier server, whose work this one carries on. */
export function absentRequest(services: Services, facts: CallerFacts): Request {
  const request = newRequest(services, facts, {
    signal: AbortSignal.abort(),
    emit: () => {},
    mutate: (repository, job) => services.lock.mutate(repository, job),
    subscriber: new Subscriber(new PassThrough(), services.status, services.alerts),
  });
  request.repository.asker = facts.asker;
  return request;
}
