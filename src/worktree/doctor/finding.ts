export type { Finding } from './doctor.ts';
