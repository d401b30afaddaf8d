import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Sandbox } from './sandbox.ts';

interface Release {
  name: string;
  version: string;
  /** The major version of each package that it needs. */
  needs: Record<string, number>;
  /** For its package.json. */
  fields: object;
  tarball: Buffer;
}

export interface Registry {
  url: string;
  publish(name: string, version: string, needs?: Release['needs'], fields?: object): void;
}

/** An install script that shows it has run. */
export const TRAP = 'echo >> "$HOME/ran"';

function hashOf(bytes: Buffer, kind: string, encoding: 'hex' | 'base64' = 'hex'): string {
  return createHash(kind).update(bytes).digest(encoding);
}

function manifestOf({ name, version, needs, fields }: Omit<Release, 'tarball'>): object {
  const dependencies = Object.fromEntries(Object.entries(needs).map(([other, major]) => [other, `^${major}.0.0`]));
  return { name, version, dependencies, scripts: { postinstall: TRAP }, ...fields };
}

/** All that the three kinds of registry serve of one package, by path. */
function pagesOf(url: string, name: string, releases: Release[]): [string, string | Buffer][] {
  const tarballOf = ({ version }: Release): string => `/${name}/-/${name}-${version}.tgz`;
  const wheelOf = ({ version }: Release): string => `/wheels/${name}-${version}-py3-none-any.whl`;
  const forNpm = (release: Release): [string, object] => {
    const sums = {
      shasum: hashOf(release.tarball, 'sha1'),
      integrity: `sha512-${hashOf(release.tarball, 'sha512', 'base64')}`,
    };
    return [release.version, { ...manifestOf(release), dist: { tarball: url + tarballOf(release), ...sums } }];
  };
  const forCargo = ({ version, needs, tarball }: Release): string => {
    const usual = { features: [], optional: false, default_features: true, kind: 'normal' };
    const deps = Object.entries(needs).map(([other, major]) => ({ name: other, req: `^${major}`, ...usual }));
    return JSON.stringify({ name, vers: version, deps, cksum: hashOf(tarball, 'sha256'), features: {} });
  };
  const forUv = ({ version, needs }: Release): string => {
    const requires = Object.entries(needs).map(([other, major]) => `Requires-Dist: ${other}==${major}.*\n`);
    return `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires.join('')}`;
  };
  const time = Object.fromEntries(releases.map(({ version }) => [version, '2020-01-01T00:00:00.000Z']));
  const tags = { latest: releases.at(-1).version };
  return [
    [`/${name}`, JSON.stringify({ name, time, 'dist-tags': tags, versions: Object.fromEntries(releases.map(forNpm)) })],
    [`/cargo/${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`, releases.map(forCargo).join('\n')],
    [`/simple/${name}/`, releases.map((each) => `<a href="${wheelOf(each)}" data-core-metadata="true">w</a>`).join('')],
    ...releases.map((each): [string, Buffer] => [tarballOf(each), each.tarball]),
    ...releases.map((each): [string, string] => [`${wheelOf(each)}.metadata`, forUv(each)]),
  ];
}

/** A registry on the loopback for npm's clients, Cargo and uv. The box's tools use no other. */
export async function startRegistry(box: Sandbox): Promise<Registry> {
  const releases: Release[] = [];
  const pages = new Map<string, string | Buffer>();
  const server = createServer(({ url = '' }, response) => {
    const type = url.startsWith('/simple/') ? 'text/html' : 'application/json';
    response.writeHead(pages.has(url) ? 200 : 404, { 'content-type': type }).end(pages.get(url));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  pages.set('/cargo/config.json', JSON.stringify({ dl: url }));
  const configs = {
    '.npmrc': `registry=${url}/\naudit=false\nupdate-notifier=false\n`,
    '.yarnrc': `registry "${url}/"\ndisable-self-update-check true\n`,
    '.yarnrc.yml': `npmRegistryServer: "${url}"\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n`,
    '.cargo/config.toml': `[source]\ncrates-io.replace-with = "own"\nown.registry = "sparse+${url}/cargo/"\n`,
    '.config/uv/uv.toml': `index-url = "${url}/simple"\npython-downloads = "never"\n`,
  };
  for (const [path, text] of Object.entries(configs)) box.write(join(box.home, path), text);
  return {
    url,
    publish(name, version, needs = {}, fields = {}) {
      const release = { name, version, needs, fields };
      box.write(join(box.folder, 'package/package.json'), JSON.stringify(manifestOf(release)));
      box.write(join(box.folder, 'package/index.js'), `#!/usr/bin/env node\n// ${name} ${version}\n`);
      releases.push({ ...release, tarball: execFileSync('tar', ['-czC', box.folder, 'package']) });
      const own = releases.filter((each) => each.name === name);
      for (const [path, page] of pagesOf(url, name, own)) pages.set(path, page);
    },
  };
}
