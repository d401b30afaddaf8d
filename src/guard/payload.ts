export { toolCallOf } from './tool-call.ts';
