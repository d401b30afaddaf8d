interface CodexCall {
  tool: string;
  /** With the escapes of a JSON string. */
  command?: string;
  /** The first file of a patch. */
  path?: string;
}

/** Most of Codex's models call tools from a script, whose text is all that the transcript has. */
export function readCodexCall(name: string, input: string): CodexCall {
  return {
    tool: (name === 'exec' && /\btools\.(\w+)/.exec(input)?.[1]) || name,
    command: /\bcmd"?:\s*"((?:[^"\\]|\\.)*)"/.exec(input)?.[1],
    path: /\*\*\* \w+ File: (.+?)(\\n|\n)/.exec(input)?.[1],
  };
}
