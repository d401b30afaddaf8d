import type { AgentSettings } from '../config/schema.ts';
import type { ConversationStart, Profile } from './profile.ts';

/** In one pass, so that a value which holds a placeholder stays as it is. */
function fill(templates: string[], values: Record<string, string>): string[] {
  return templates.map((arg) =>
    arg.replace(/\{(\w+)\}/g, (whole, name) => (Object.hasOwn(values, name) ? (values[name] ?? '') : whole)),
  );
}

function conversationArgs(
  { startArgs = [], resumeArgs = [], forkArgs }: AgentSettings,
  beginning: ConversationStart,
): string[] {
  if (beginning.kind === 'asTyped') return [];
  if (beginning.kind === 'resume') return fill(resumeArgs, { id: beginning.from.id });
  const { id } = beginning;
  return beginning.kind === 'fork' && forkArgs
    ? fill(forkArgs, { id, from: beginning.from.id })
    : fill(startArgs, { id });
}

/** A built-in profile, or none, with what the settings add to it. */
export function customised(base: Profile, settings: AgentSettings): Profile {
  const {
    promptArgs,
    headlessArgs = base.headlessArgs ? undefined : promptArgs,
    isolationArgs = [],
    resumeArgs,
    forkArgs,
    rules = [],
  } = settings;
  return {
    ...base,
    promptArgs: promptArgs ? (prompt) => fill(promptArgs, { prompt }) : base.promptArgs,
    headlessArgs: headlessArgs ? (prompt) => fill(headlessArgs, { prompt }) : base.headlessArgs,
    async prepare(context) {
      const { isolation, beginning } = context;
      const told = isolation ? fill(isolationArgs, { text: isolation.text, file: isolation.file }) : [];
      const args = [...context.args, ...conversationArgs(settings, beginning), ...told];
      return (await base.prepare?.({ ...context, args })) ?? { args, takesId: !!(resumeArgs ?? forkArgs) };
    },
    // We cannot see whether it has a conversation, so it is taken to.
    find: base.find ?? ((resumeArgs ?? forkArgs) && (async (id) => ({ id, transcript: '' }))),
    rules: [...rules, ...(base.rules ?? [])],
  };
}
