import { leaveNpm } from './leave-npm.js';

leaveNpm();
await import('../bin/spinney.js');
