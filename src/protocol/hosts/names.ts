export { bare, fullName, type Hosted, hostBehind, hostOf, qualify, saidOn } from '../host-names.ts';
