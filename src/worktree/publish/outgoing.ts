export { chooseOutgoing } from './push.ts';
