export interface Finding {
  check: string;
  level: 'ok' | 'warning' | 'problem';
  message: string;
  fix: string | null;
}

export function passed(check: string, message: string): Finding {
  return { check, level: 'ok', message, fix: null };
}
