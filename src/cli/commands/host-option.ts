import { Option } from 'commander';

export interface OnHost {
  host?: string;
}

export function hostOption(description = 'act on this host instead of the local machine'): Option {
  return new Option('--host <host>', description);
}
