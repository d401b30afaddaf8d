import { randomUUID } from 'node:crypto';

/** What the scripted model does when it is next asked. */
export type Reply =
  | { say: string }
  | { write: string; content?: string }
  | { run: string; escalate?: boolean }
  | { tool: string; input: object };

/** One message of a request, whatever the API calls it. */
export interface Message {
  role: string;
  text: string;
}

export interface Dialect {
  path: RegExp;
  /** False for what an agent asks on the side, such as a title. */
  isTurn(body): boolean;
  messages(body): Message[];
  events(reply: Reply, body): object[];
  /** The headers that tell a subscriber how much of five hours' quota is used. `resetsAt` is in seconds. */
  quota(percent: number, resetsAt: number): Record<string, string>;
  /** The error that comes with them once it is used up. */
  limit(resetsAt: number): object;
}

/** What every reply is said to cost. */
export const TOKENS = { input: 1000, cachedInput: 20_000, output: 300, total: 21_300 };
const { input, cachedInput, output, total } = TOKENS;
const REASONING = 100;

const id = (prefix: string) => prefix + randomUUID().replaceAll('-', '');
const list = (value) => (Array.isArray(value) ? value : [value]);
const textOf = (part) => (typeof part === 'string' ? part : (part.text ?? JSON.stringify(part)));
const flatten = (role: string, content): Message[] => list(content ?? []).map((part) => ({ role, text: textOf(part) }));

/** The agents that speak this API, by the name of their shell tool, and how each writes a file. */
const WRITES = {
  Bash: (file_path: string, content: string) => ({ tool: 'Write', input: { file_path, content } }),
  shell: (path: string, content: string) => ({ tool: 'write', input: { path, content } }),
  bash: (path: string, file_text: string) => ({ tool: 'create', input: { path, file_text } }),
};
const shellIn = ({ tools }): string | undefined => tools?.find(({ name }) => Object.hasOwn(WRITES, name))?.name;

const anthropic: Dialect = {
  path: /^\/v1\/messages(\?|$)/,
  isTurn: (body) => !!shellIn(body),
  messages: (body) => [
    ...flatten('system', body.system),
    ...body.messages.flatMap(({ role, content }) => flatten(role, content)),
  ],
  events(reply, { model, tools }) {
    const shell = shellIn({ tools }) ?? 'Bash';
    const call =
      'write' in reply
        ? WRITES[shell](reply.write, reply.content ?? 'written\n')
        : 'run' in reply
          ? { tool: shell, input: { command: reply.run, ...(shell === 'bash' && { description: 'A step' }) } }
          : reply;
    const [block, delta] =
      'say' in call
        ? [
            { type: 'text', text: '' },
            { type: 'text_delta', text: call.say },
          ]
        : [
            { type: 'tool_use', id: id('toolu_'), name: call.tool, input: {} },
            { type: 'input_json_delta', partial_json: JSON.stringify(call.input) },
          ];
    const usage = { input_tokens: input, cache_read_input_tokens: cachedInput, output_tokens: output };
    return [
      {
        type: 'message_start',
        message: { id: id('msg_'), type: 'message', role: 'assistant', model, content: [], usage },
      },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'say' in call ? 'end_turn' : 'tool_use' }, usage },
      { type: 'message_stop' },
    ];
  },
  quota: (percent, resetsAt) => ({
    'anthropic-ratelimit-unified-status': percent < 100 ? 'allowed' : 'rejected',
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
    'anthropic-ratelimit-unified-reset': `${resetsAt}`,
    'anthropic-ratelimit-unified-5h-utilization': `${percent / 100}`,
    'anthropic-ratelimit-unified-5h-reset': `${resetsAt}`,
  }),
  limit: () => ({ type: 'rate_limit_error', message: 'This request would exceed your rate limit.' }),
};

function codexItem(reply: Reply) {
  if ('say' in reply)
    return { type: 'message', id: id('msg_'), role: 'assistant', content: [{ type: 'output_text', text: reply.say }] };
  if ('tool' in reply && reply.tool.includes('.')) {
    // These are not called from a script.
    const [namespace, name] = reply.tool.split('.');
    return { type: 'function_call', call_id: id('call_'), namespace, name, arguments: JSON.stringify(reply.input) };
  }
  // Its scripts cannot ask the user.
  if ('tool' in reply && reply.tool.startsWith('request_user_input'))
    return { type: 'function_call', call_id: id('call_'), name: reply.tool, arguments: JSON.stringify(reply.input) };
  const [tool, input] =
    'write' in reply
      ? [
          'apply_patch',
          `*** Begin Patch\n*** Add File: ${reply.write}\n+${(reply.content ?? 'written').trimEnd()}\n*** End Patch\n`,
        ]
      : 'run' in reply
        ? [
            'exec_command',
            {
              cmd: reply.run,
              ...(reply.escalate && { sandbox_permissions: 'require_escalated', justification: 'May I?' }),
            },
          ]
        : [reply.tool, reply.input];
  return {
    type: 'custom_tool_call',
    call_id: id('call_'),
    name: 'exec',
    input: `text(await tools.${tool}(${JSON.stringify(input)}))`,
  };
}

const openai: Dialect = {
  path: /^\/v1\/responses/,
  isTurn: (body) => !body.text?.format && JSON.stringify(body).includes('apply_patch'),
  messages: (body) => [
    ...flatten('system', body.instructions),
    ...body.input.flatMap((item) =>
      item.role && item.content ? flatten(item.role, item.content) : flatten('tool', item),
    ),
  ],
  events(reply) {
    const usage = {
      input_tokens: input + cachedInput,
      input_tokens_details: { cached_tokens: cachedInput },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: REASONING },
      total_tokens: total,
    };
    const response = { id: id('resp_'), usage };
    return [
      { type: 'response.created', response },
      { type: 'response.output_item.done', item: codexItem(reply) },
      { type: 'response.completed', response },
    ];
  },
  quota: (percent, resetsAt) => ({
    'x-codex-primary-used-percent': `${percent}`,
    'x-codex-primary-window-minutes': '300',
    'x-codex-primary-reset-at': `${resetsAt}`,
  }),
  limit: (resetsAt) => ({ type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt }),
};

function geminiPart(reply: Reply) {
  if ('say' in reply) return { text: reply.say };
  if ('write' in reply)
    return {
      functionCall: { name: 'write_file', args: { file_path: reply.write, content: reply.content ?? 'written\n' } },
    };
  return {
    functionCall:
      'run' in reply
        ? { name: 'run_shell_command', args: { command: reply.run } }
        : { name: reply.tool, args: reply.input },
  };
}

const google: Dialect = {
  path: /:(stream)?GenerateContent/i,
  isTurn: (body) => JSON.stringify(body.tools ?? []).includes('read_file'),
  messages: (body) => [
    ...flatten('system', body.systemInstruction?.parts),
    ...body.contents.flatMap(({ role, parts }) => flatten(role, parts)),
  ],
  events: (reply) => [
    {
      candidates: [{ content: { role: 'model', parts: [geminiPart(reply)] }, finishReason: 'STOP' }],
      usageMetadata: {
        promptTokenCount: input + cachedInput,
        cachedContentTokenCount: cachedInput,
        candidatesTokenCount: output - REASONING,
        thoughtsTokenCount: REASONING,
        totalTokenCount: total,
      },
    },
  ],
  quota: () => ({}),
  limit: (resetsAt) => ({
    code: 429,
    status: 'RESOURCE_EXHAUSTED',
    message: 'You have used up your quota.',
    details: [
      {
        '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
        reason: 'QUOTA_EXHAUSTED',
        domain: 'cloudcode-pa.googleapis.com',
      },
      {
        '@type': 'type.googleapis.com/google.rpc.RetryInfo',
        retryDelay: `${resetsAt - Math.round(Date.now() / 1000)}s`,
      },
    ],
  }),
};

export const DIALECTS = [anthropic, openai, google];
