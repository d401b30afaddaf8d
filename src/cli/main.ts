// Hooks run on every tool call of every agent, so this file loads nothing until it knows what is wanted.
import { loadPart } from '../base/load-part.ts';

const args = process.argv.slice(2);

async function guard(): Promise<void> {
  try {
    await loadPart<typeof import('../guard/run.ts')>('guard').runGuard();
  } catch (error) {
    // As in the middle of an upgrade. With Node's own exit code of 1, the agent would go ahead.
    console.error(`spinney: The guard cannot start, so this call is blocked: ${error}\nInstall Spinney again.`);
    process.exitCode = 2;
  }
}

function refuseOldNode(): void {
  console.error(`spinney: Node ${process.version} is too old.\nInstall Node 20.20 or later.`);
  process.exitCode = 2;
}

// The bundle reaches Node's modules through this function.
if (!process.getBuiltinModule) refuseOldNode();
else if (args[0] === 'guard' && args.length === 1) void guard();
else if (args[0] === 'hook') void loadPart<typeof import('./hook.ts')>('hook').runHook();
else void loadPart<typeof import('./program.ts')>('commands').runProgram(args);
