// The parts of the manual that come from the code. A page marks where each one goes:
//
//   <!-- generated: commands -->
//   <!-- end -->
import type { Command } from 'commander';
import { omit, pick } from 'es-toolkit';
import * as z from 'zod';
import { COMMAND_GROUPS } from '../../src/cli/commands/index.ts';
import { commandTree } from '../../src/cli/program.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { DEFAULTS, USER_ONLY_KEYS } from '../../src/config/settings.ts';
import { KEY_REFERENCE } from '../../src/tui/key-reference.ts';
import { RECIPES } from '../../src/worktree/setup/package-managers.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const code = (text: string): string => `\`${text}\``;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('\n');
}

/** The page describes these once, at its top. */
const COMMON_OPTIONS = ['-C <dir>', '--json'];

function describeCommand(heading: string, command: Command, usage: string): string {
  const help = command.createHelp();
  const summary = command.description().replace(/^./, (first) => first.toUpperCase());
  const options = command.options
    .filter((option) => !option.hidden && !COMMON_OPTIONS.includes(option.flags))
    .map((option) => `- ${code(option.flags)}: ${help.optionDescription(option)}`);
  const paragraphs = [`${heading} ${code(usage)}`, summary.replace(/\.?$/, '.'), options.join('\n')];
  return paragraphs.filter(Boolean).join('\n\n');
}

function commands(): string {
  const root = commandTree();
  const groups = Object.entries(COMMAND_GROUPS).flatMap(([group, specs]) => [
    `## ${group}`,
    ...specs.map(({ usage, takesProgram }) => {
      const command = root.commands.find((each) => each.name() === usage.split(' ')[0]);
      return describeCommand('###', command, `spinney ${usage}${takesProgram ? ' [-- COMMAND...]' : ''}`);
    }),
  ]);
  return [describeCommand('##', root, 'spinney'), ...groups].join('\n\n');
}

function keys(): string {
  const list = (names: string[]): string => names.map(code).join(' ');
  const sections = KEY_REFERENCE.map(({ title, rows }) => {
    const isRebindable = rows.some(({ action }) => action);
    const cells = rows.map(({ keys, back, description, action }) => [
      back ? `${list(keys)} / ${list(back)}` : list(keys),
      description,
      ...(isRebindable ? [code(action)] : []),
    ]);
    return `## ${title}\n\n${table(['Keys', 'Action', ...(isRebindable ? ['Name'] : [])], cells)}`;
  });
  return sections.join('\n\n');
}

function valuesOf(schema: Schema): string {
  if (schema.anyOf) return schema.anyOf.map(valuesOf).join(', or ');
  if (schema.const) return code(JSON.stringify(schema.const));
  if (schema.enum) return schema.enum.map((value) => code(JSON.stringify(value))).join(', ');
  if (schema.type === 'array') {
    const items = schema.items as Schema;
    return `list of ${items.enum ? valuesOf(items) : `${items.type}s`}`;
  }
  return schema.type === 'integer' ? `${schema.minimum} to ${schema.maximum}` : `${schema.type}`;
}

/** A description that states a default knows more than the plain value does. */
function settings(properties: Schema['properties'], defaults = {}): string {
  const rows = Object.entries(properties as Record<string, Schema>).map(([key, schema]) => {
    const needsDefault = key in defaults && !schema.description.includes('Default:');
    const note = needsDefault ? ` Default: ${code(JSON.stringify(defaults[key]))}.` : '';
    return [code(key), valuesOf(schema), schema.description + note];
  });
  return table(['Key', 'Value', 'Meaning'], rows);
}

function installs(): string {
  const quoted = (word: string): string => (word.includes('"') ? `'${word}'` : word);
  const rows = Object.values(RECIPES)
    .flat()
    .map(({ manager, files, commands }) => [
      manager,
      files.map(code).join(', '),
      commands.map((command) => code(command.map(quoted).join(' '))).join(', then '),
    ]);
  return table(['Manager', 'Files', 'Command'], rows);
}

export const SETTINGS_SCHEMA = z.toJSONSchema(settingsSchema);
const top = SETTINGS_SCHEMA.properties as Record<string, Schema>;
const agent = (top.agents.additionalProperties as Schema).properties as Record<string, Schema>;

const SECTIONS: Record<string, () => string> = {
  commands,
  keys,
  installs,
  'general settings': () => settings(omit(top, ['$schema', ...USER_ONLY_KEYS]), DEFAULTS),
  'personal settings': () => settings(pick(top, USER_ONLY_KEYS), DEFAULTS),
  'agent settings': () => settings(agent),
  'rule settings': () => settings((agent.rules.items as Schema).properties),
  'hook settings': () => settings(top.hooks.properties),
};

/** A page's text, with each marked part generated afresh. */
export function regenerate(page: string): string {
  return page.replace(
    /^(<!-- generated: (.+?) -->\n).*?^(<!-- end -->)/gms,
    (_, start, name, end) => `${start}${SECTIONS[name]()}\n${end}`,
  );
}
