import { rm } from 'node:fs/promises';
import type { Environment } from '../../base/environment.ts';
import type { Project } from '../../base/project.ts';
import { deleteActivity } from '../../guard/activity.ts';
import type { Session } from '../../sessions/session.ts';
import type { Sessions } from '../../sessions/sessions.ts';
import type { Log } from '../log.ts';
import { agentFolder } from './prepare.ts';
import { AgentWatch, type Launched } from './watch.ts';

/** The watch on each session's latest run, and the files that its agent leaves with us. */
export class Agents {
  private readonly watches = new WeakMap<Session, AgentWatch>();

  constructor(project: Project, sessions: Sessions, log: Log) {
    sessions.on('forgotten', (id) => {
      const folder = rm(agentFolder(project, id), { recursive: true, force: true });
      Promise.all([folder, deleteActivity(project.stateDir, id)]).catch((error: unknown) =>
        log.error('tidying', error),
      );
    });
  }

  /** Call this just before the program starts. */
  watch(session: Session, launched: Launched): void {
    this.watches.get(session)?.dispose();
    this.watches.set(session, new AgentWatch(session, launched));
  }

  /** Undefined unless its program is running. */
  of(session: Session): AgentWatch | undefined {
    return session.pid === null ? undefined : this.watches.get(session);
  }

  /** How its program was last started. */
  launchOf(session: Session): Launched | undefined {
    return this.watches.get(session)?.launched;
  }

  /** The environment that it last ran in. */
  environmentOf(session: Session): Environment | undefined {
    return this.launchOf(session)?.env;
  }
}
