export { missingHooksFolder } from './doctor.ts';
