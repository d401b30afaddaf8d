import { basename } from 'node:path';
import { shellWord } from '../../base/text.ts';
import { withoutProjectKey } from '../../protocol/host-names.ts';
import type { Place } from '../places.ts';

/** A command of ours in a message, unless it says where to run it. */
const COMMAND = /(?<![\w./-]|in its new place [^.]*)spinney (?=[a-z]|-w)(?!there)/g;

/** How a command for that project starts, for the user to read and copy. */
export function commandIn(root: string): string {
  return `spinney -C ${shellWord(root)}`;
}

export function inProject(key: string, root: string, name: string): Place {
  return {
    mark: { project: root, projectName: name },
    qualify: (id) => `${id}@${key}`,
    bare: withoutProjectKey,
    aim: (text) => text.replace(COMMAND, () => `${commandIn(root)} `),
    quote: (text) => `In ${name}: ${text}`,
  };
}

/** The name of its folder, with as many of those above as tell it from the others. */
export function nameAmong(root: string, all: string[]): string {
  const namesakes = all.filter((other) => other !== root && basename(other) === basename(root));
  const folders = root.split('/');
  const endings = folders.map((_, index) => folders.slice(-index - 1).join('/'));
  return endings.find((ending) => !namesakes.some((other) => other.endsWith(`/${ending}`))) ?? root;
}
