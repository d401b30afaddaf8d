// The logins in a package manager's settings. They never decide what is installed, and are never stored.

const SECRET_NAME = /auth(?!or)|password|token|(^|[^a-z])key$/i;
const LOGIN_IN_URL = /(?<=:\/\/)[^/@\s]+(?=@)/g;
const VARIABLE = /\$\{(\w+)[^}]*\}/g;
/** As in .npmrc, .yarnrc and .yarnrc.yml. */
const SETTING = /^\s*(?<name>[^\s=]+)(\s*=\s*|\s+)["']?(?<value>.*?)["']?\s*$/;

export interface Separated {
  /** All that is no secret, with the values of the variables that it names. */
  open: string;
  secrets: string[];
  /** A secret is written there, and not only named as a variable. */
  holdsSecret: boolean;
}

export function separateSecrets(settings: string, env: NodeJS.ProcessEnv): Separated {
  const expand = (text: string): string => text.replace(VARIABLE, (whole, name: string) => env[name] ?? whole);
  const written: string[] = [];
  const lines = settings.split(/\r?\n/).map((line) => {
    const { name = '', value = '' } = SETTING.exec(line)?.groups ?? {};
    if (SECRET_NAME.test(name) && !/^(true|false|)$/.test(value)) {
      written.push(value);
      return name;
    }
    written.push(...(line.match(LOGIN_IN_URL) ?? []));
    return expand(line.replace(LOGIN_IN_URL, ''));
  });
  const holdsSecret = written.some((text) => text.replace(VARIABLE, '') !== '');
  return { open: lines.join('\n'), secrets: written.map(expand), holdsSecret };
}
