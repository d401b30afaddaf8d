import type { Handler } from '../services.ts';

export const attach: Handler<'attach'> = ({ sessions, following }, request) => {
  following.attach(request);
  return { ...request.subscriber.attach(), layout: sessions.layout };
};

export const panesAddress: Handler<'panesAddress'> = ({ terminals }) => terminals.address();

export const look: Handler<'look'> = ({ alerts, status }, { subscriber }, { session }) => {
  alerts.look(subscriber, session);
  if (session) status.stir(session);
};

export const saveLayout: Handler<'saveLayout'> = ({ sessions }, _, { layout }) => {
  sessions.layout = layout;
};
