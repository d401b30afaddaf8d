export { followHosts } from './ssh-question.tsx';
