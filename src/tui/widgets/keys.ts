export { stepOf } from './keys.tsx';
