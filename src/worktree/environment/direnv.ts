export { forgetEnvrcs } from './loaders.ts';
