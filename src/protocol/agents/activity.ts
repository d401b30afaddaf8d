export type { Activity, CredentialRead, DeniedCall, WrittenFile } from '../activity.ts';
