import type { Git } from './git.ts';

/** The web address of a remote, without any user or password in it. */
export function siteOf(remoteUrl: string): URL | undefined {
  const [, host, path] = /^(?:[^/@]+@)?([^/:]+):(?!\/\/)\/?(.+)$/.exec(remoteUrl) ?? [];
  const address = host ? `ssh://${host}/${path}` : remoteUrl;
  if (!URL.canParse(address)) return undefined;
  const { protocol, hostname, origin, pathname } = new URL(address);
  if (!hostname) return undefined;
  return new URL((protocol.startsWith('http') ? origin : `https://${hostname}`) + pathname.replace(/(\.git)?\/*$/, ''));
}

/** `remote` is a name or a URL. */
export async function siteOfRemote(git: Git, remote: string, ...options: string[]): Promise<URL | undefined> {
  const configured = await git.ask(['config', `remote.${remote}.url`]);
  if (!configured) return siteOf(remote);
  // This has `insteadOf` applied, which may expand a short name, or lead to a mirror on disk.
  return siteOf(await git.run(['remote', 'get-url', ...options, '--', remote])) ?? siteOf(configured);
}

/** Of two on one forge. Their hosts are not compared, since either may be an ssh alias. */
export function isSameRepository(one: URL, other: URL): boolean {
  return one.pathname.toLowerCase() === other.pathname.toLowerCase();
}

/** The address for git of `other`, by the same transport and host name as `address`, which is that of `site`. */
export function addressLike(address: string, site: URL, other: URL): string {
  const path = site.pathname.slice(1);
  // It is stored and shown, so a token must not come along.
  const bare = address.replace(/(\.git)?\/*$/, '').replace(/^(https?:\/\/)[^/]*@/, '$1');
  if (!bare.toLowerCase().endsWith(path.toLowerCase())) return `${other.href}.git`;
  return `${bare.slice(0, -path.length)}${other.pathname.slice(1)}.git`;
}
