import type { ErrorReport } from '../../base/errors.ts';
import { saidOn } from '../../protocol/hosts/names.ts';

/** A command, then the name of a session or the id of a history entry. */
const WITH_NAME =
  /\bspinney (-w|new --in|activity|capture|collect|diff|discard|fork|merge|push|queue|resume|send|stop|sync|undo) (?=[\p{L}\p{N}])/gu;
/** A command that names nothing, and so would act on this machine. */
const WITHOUT_NAME =
  /\bspinney (conflicts|doctor|history|init|new|queue|resume --all|run|server stop|sweep|trust|undo)(?=$|["”.,]| --(?!in ))/g;
const LIST_OF_SESSIONS = /(?<=^The sessions are: ).*/;

/** Rewrites the commands that a host's server suggests, so that they work as typed on this machine. */
export function aimCommands(host: string, text: string): string {
  return text
    .replace(WITHOUT_NAME, (command) => `${command} --host ${host}`)
    .replace(WITH_NAME, (command) => `${command}${host}:`)
    .replace(LIST_OF_SESSIONS, (names) => names.replace(/^|, /g, (gap) => `${gap}${host}:`));
}

export function textFrom(host: string, text: string): string {
  return saidOn(host, aimCommands(host, text));
}

/** The details are files and other programs' words, and stay as they are. */
export function reportFrom(host: string, report: ErrorReport): ErrorReport {
  return { ...report, message: textFrom(host, report.message), hint: aimCommands(host, report.hint) };
}
