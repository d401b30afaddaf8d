import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished } from 'vitest';
import { type Sandbox, SPINNEY } from './sandbox.ts';

/** The SDK's own client, talking to `spinney mcp`. */
export async function connectMcp(
  box: Sandbox,
  cwd = box.repo,
  variables: Record<string, string> = {},
  program = SPINNEY,
) {
  const client = new Client({ name: 'test', version: '1' });
  const env = { ...box.env, ...variables };
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [program, 'mcp'],
    cwd,
    env,
    stderr: 'ignore',
  });
  // Anything on stdout that is not a message ends up here.
  const faults: Error[] = [];
  client.onerror = (error) => faults.push(error);
  await client.connect(transport);
  onTestFinished(async () => {
    await client.close();
    expect(faults).toEqual([]);
  });
  const reply = async (name: string, input: object, isRefusal: boolean): Promise<string> => {
    const { content, isError = false } = await client.callTool({ name, arguments: { ...input } });
    const [{ text }] = content as { text: string }[];
    expect(isError, text).toBe(isRefusal);
    return text;
  };
  return {
    client,
    call: (name: string, input: object = {}) => reply(name, input, false),
    refusal: (name: string, input: object = {}) => reply(name, input, true),
  };
}
