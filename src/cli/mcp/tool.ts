import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { Client } from '../../client/client.ts';

/** Clients commonly give up on a call after a minute. */
export const TIMEOUT_SECONDS = 50;

export const sessionName = z.string().describe('The name that spawn returned.');

/** All there is to a tool. */
export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  annotations: ToolAnnotations;
  /** Returns the text of its reply. */
  run(client: Client, input: z.infer<Input>): Promise<string>;
}

/** Gives `run` the type of its own input. */
export function tool<Input extends z.ZodObject>(spec: Tool<Input>): Tool {
  return spec;
}
