// A host's server knows nothing of hosts. Here, ids from it begin with the host's name, and names have it beside them.
import { bare, hostOf, qualify, saidOn } from '../../protocol/host-names.ts';
import { namingParam, type Place } from '../places.ts';

export function hostNamedBy(params: Record<string, unknown>): string | null {
  return (params.host as string | undefined) ?? hostOf(namingParam(params)?.value ?? '');
}

/** `undo` without an id means the last thing done, which may have been on any machine. */
export function isBareUndo(method: string, params: Record<string, unknown>): boolean {
  return method === 'undo' && !namingParam(params);
}

/** A command, then the name of a session or the id of a history entry. */
const WITH_NAME =
  /\bspinney (-w|new --in|activity|capture|check|checkpoints?|collect|dev|diff|discard|edit|fork|merge|pr|push|queue|rename|resume|rewind|send|start|stop|sync|undo|wait) (?=[\p{L}\p{N}])/gu;
/** A command that names nothing, and so would act on this machine. */
const WITHOUT_NAME =
  /\bspinney (check|conflicts|doctor|history|init|new|queue|resume --(?:all|interrupted)|run|server (?:restart|status|stop)|start --resume|sweep|trust|undo)(?=$|["”.,]| --(?!in ))/g;
/** It takes a session's name or a path, and only `--host` suits both. */
const WITH_EITHER = /\bspinney restore\b/g;
const LIST_OF_SESSIONS = /(?<=^The sessions are: ).*/;

/** Rewrites the commands that a host's server suggests, so that they work as typed on this machine. */
export function aimCommands(host: string, text: string): string {
  return text
    .replace(WITHOUT_NAME, (command) => `${command} --host ${host}`)
    .replace(WITH_EITHER, (command) => `${command} --host ${host}`)
    .replace(WITH_NAME, (command) => `${command}${host}:`)
    .replace(LIST_OF_SESSIONS, (names) => names.replace(/^|, /g, (gap) => `${gap}${host}:`));
}

export function onHost(host: string): Place {
  return {
    mark: { host },
    qualify: (id) => qualify(host, id),
    bare: (id) => (hostOf(id) === host ? bare(id) : id),
    aim: (text) => aimCommands(host, text),
    quote: (text) => saidOn(host, text),
  };
}
