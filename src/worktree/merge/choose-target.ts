export { chooseTarget, readTarget, requireLivingTarget } from './preconditions.ts';
