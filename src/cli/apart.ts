// What is too large to be part of every command. The build makes each a script of its own.

export const loadUi = (): Promise<typeof import('../tui/run.ts')> => import('../tui/run.ts');

export const loadMcp = (): Promise<typeof import('./mcp/serve.ts')> => import('./mcp/serve.ts');
