import { loadPart } from '../base/load-part.ts';

// A failure ends the process, and whoever started it shows what it printed.
void loadPart<typeof import('./serve.ts')>('terminals').serve(process.argv[2] ?? '');
