// All that setup knows of each package manager, but for how one lists a workspace's members: see detect-installs.ts.
import { mapValues } from 'es-toolkit';

export interface Recipe {
  manager: string;
  /** All of these must be in the folder. */
  files: [string, ...string[]];
  /** What the first file must hold, where its name alone does not tell. */
  holding?: RegExp;
  /** A manifest with no lockfile. In a subfolder it counts only as the workspace of a member that has one. */
  topOnly?: boolean;
  commands: string[][];
}

/** A language's package managers. A folder gets one of them. */
interface Ecosystem {
  /** The first that fits a folder is used. None may write a lockfile. */
  recipes: Recipe[];
  /** The names of the folders where they put what they fetch and build. */
  installsInto?: RegExp;
  /** What they read beside a project, and people keep out of git. */
  configs?: string[];
  /** What shows, in a file of each name, that an install runs the project's own code, or builds or copies some of it. */
  usesSources?: Record<string, RegExp>;
}

/** These install scripts make nothing from the sources. */
const IDLE_SCRIPT = '(husky( install)?|lefthook install|simple-git-hooks|patch-package)( \\|\\| true)?';
/**
 * pnpm would ask before it replaces a node_modules that it cannot use. Like uv and bun, it would also make hard links
 * to its store, through which an edit to a package in one worktree would show in all.
 */
const PNPM_INSTALL = [
  'pnpm',
  'install',
  '--config.confirmModulesPurge=false',
  '--config.packageImportMethod=clone-or-copy',
];
const BUN_INSTALL = ['bun', 'install', '--backend=copyfile'];
/** Corepack would ask before it fetches the project's manager, and some versions would add one to package.json. */
const COREPACK = { COREPACK_ENABLE_DOWNLOAD_PROMPT: '0', COREPACK_ENABLE_AUTO_PIN: '0' };

/** The variables that each manager's commands run with. */
export const MANAGER_VARIABLES: Record<string, Record<string, string>> = {
  pnpm: COREPACK,
  yarn: COREPACK,
  'yarn-berry': COREPACK,
  // The spinner would wipe out a question of git's or ssh's.
  npm: { ...COREPACK, npm_config_progress: 'false' },
  // A Python environment that is active in the user's shell belongs to the main checkout, so it must not be used.
  uv: { UV_PROJECT_ENVIRONMENT: '.venv', UV_LINK_MODE: 'copy' },
  pipenv: { PIPENV_VENV_IN_PROJECT: '1', PIPENV_IGNORE_VIRTUALENVS: '1' },
  // Poetry has no switch to ignore an active environment, but does ignore one when conda's base is current.
  poetry: { POETRY_VIRTUALENVS_CREATE: 'true', POETRY_VIRTUALENVS_IN_PROJECT: 'true', CONDA_DEFAULT_ENV: 'base' },
  // The --frozen flag is deprecated, and saves itself in .bundle/config.
  bundler: { BUNDLE_FROZEN: 'true' },
  // In a workspace, go writes go.work.sum whatever -mod says.
  go: { GOWORK: 'off' },
};

function pip(...args: string[]): string[][] {
  return [
    ['python3', '-m', 'venv', '.venv'],
    ['.venv/bin/python', '-m', 'pip', 'install', ...args],
  ];
}

const ECOSYSTEMS: Record<string, Ecosystem> = {
  javascript: {
    installsInto: /node_modules|\.yarn/,
    configs: ['.npmrc', '.yarnrc', '.yarnrc.yml', '.pnpmfile.cjs', 'bunfig.toml', '.nvmrc', '.node-version'],
    usesSources: {
      'package.json': new RegExp(
        `"((pre|post)?(install|prepare)|prepublish)"\\s*:\\s*"(?!${IDLE_SCRIPT}")|"file:|"injected"`,
      ),
      'binding.gyp': /^/,
    },
    recipes: [
      {
        manager: 'pnpm',
        files: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
        commands: [[...PNPM_INSTALL, '--frozen-lockfile']],
      },
      {
        manager: 'pnpm',
        files: ['pnpm-lock.yaml', 'package.json'],
        // Otherwise pnpm installs the nearest workspace above, which can be the main checkout.
        commands: [[...PNPM_INSTALL, '--frozen-lockfile', '--ignore-workspace']],
      },
      {
        manager: 'yarn-berry',
        files: ['yarn.lock', 'package.json'],
        holding: /^__metadata:/m,
        commands: [
          // Fails if the yarn on PATH is classic, which would ignore --immutable and rewrite the lockfile.
          ['yarn', 'plugin', 'runtime'],
          ['yarn', 'install', '--immutable'],
        ],
      },
      { manager: 'yarn', files: ['yarn.lock', 'package.json'], commands: [['yarn', 'install', '--frozen-lockfile']] },
      { manager: 'bun', files: ['bun.lock', 'package.json'], commands: [[...BUN_INSTALL, '--frozen-lockfile']] },
      { manager: 'bun', files: ['bun.lockb', 'package.json'], commands: [[...BUN_INSTALL, '--frozen-lockfile']] },
      { manager: 'npm', files: ['package-lock.json', 'package.json'], commands: [['npm', 'ci']] },
      { manager: 'npm', files: ['npm-shrinkwrap.json', 'package.json'], commands: [['npm', 'ci']] },
      {
        manager: 'pnpm',
        files: ['pnpm-workspace.yaml'],
        topOnly: true,
        commands: [[...PNPM_INSTALL, '--no-lockfile']],
      },
      { manager: 'npm', files: ['package.json'], topOnly: true, commands: [['npm', 'install', '--no-package-lock']] },
      // The rest are reached only when package.json names them.
      {
        manager: 'pnpm',
        files: ['package.json'],
        topOnly: true,
        commands: [[...PNPM_INSTALL, '--no-lockfile', '--ignore-workspace']],
      },
      { manager: 'yarn', files: ['package.json'], topOnly: true, commands: [['yarn', 'install', '--no-lockfile']] },
      { manager: 'bun', files: ['package.json'], topOnly: true, commands: [[...BUN_INSTALL, '--no-save']] },
    ],
  },
  python: {
    installsInto: /\.venv|[^/]+\.egg-info/,
    configs: ['pip.conf', 'uv.toml', 'poetry.toml', 'pdm.toml', '.python-version'],
    usesSources: {
      'setup.py': /^/,
      'requirements.txt': /^\s*(\.|-r|--requirement)|\bfile:/m,
      'pyproject.toml': /maturin|scikit.build|mesonpy|[Cc]ython|ext-modules|\.build\.hooks|\bpath\s*=|\bfile:/,
      Pipfile: /\bpath\s*=/,
    },
    recipes: [
      {
        manager: 'uv',
        files: ['pyproject.toml', 'uv.lock'],
        holding: /^\s*\[tool\.uv\.workspace\]|^\s*(tool\.)?(uv\.)?workspace(\.members\s*=|\s*=\s*\{)/m,
        // Otherwise uv leaves out the members that the top does not depend on.
        commands: [['uv', 'sync', '--locked', '--all-packages']],
      },
      { manager: 'uv', files: ['uv.lock', 'pyproject.toml'], commands: [['uv', 'sync', '--locked']] },
      {
        manager: 'poetry',
        files: ['poetry.lock', 'pyproject.toml'],
        commands: [['poetry', 'install', '--no-interaction']],
      },
      { manager: 'pipenv', files: ['Pipfile.lock', 'Pipfile'], commands: [['pipenv', 'sync', '--dev']] },
      { manager: 'pip', files: ['requirements.txt'], commands: pip('-r', 'requirements.txt') },
      {
        manager: 'pipenv',
        files: ['Pipfile'],
        topOnly: true,
        commands: [['pipenv', 'install', '--dev', '--skip-lock']],
      },
      // Many a pyproject.toml holds only a linter's settings.
      { manager: 'pip', files: ['pyproject.toml'], holding: /^\[project\]/m, topOnly: true, commands: pip('-e', '.') },
      { manager: 'pip', files: ['setup.py'], topOnly: true, commands: pip('-e', '.') },
    ],
  },
  ruby: {
    installsInto: /\.bundle|vendor/,
    configs: ['.bundle/config', '.ruby-version'],
    usesSources: { Gemfile: /\b(gemspec|path)\b/ },
    recipes: [{ manager: 'bundler', files: ['Gemfile.lock', 'Gemfile'], commands: [['bundle', 'install']] }],
  },
  php: {
    installsInto: /vendor/,
    configs: ['auth.json'],
    usesSources: { 'composer.json': /"(scripts|classmap|path)"/ },
    recipes: [
      {
        manager: 'composer',
        files: ['composer.lock', 'composer.json'],
        commands: [['composer', 'install', '--no-interaction']],
      },
    ],
  },
  rust: {
    installsInto: /target/,
    configs: ['.cargo/config.toml', '.cargo/config', 'rust-toolchain.toml', 'rust-toolchain'],
    recipes: [{ manager: 'cargo', files: ['Cargo.lock', 'Cargo.toml'], commands: [['cargo', 'fetch', '--locked']] }],
  },
  go: {
    configs: ['go.work', 'go.work.sum'],
    recipes: [
      {
        manager: 'go',
        files: ['go.mod'],
        // Listing downloads what the packages import, where `go mod download` may also write go.mod and go.sum.
        commands: [['go', 'list', '-mod=readonly', '-e', '-deps', '-test', '-f', '{{""}}', './...']],
      },
    ],
  },
  elixir: {
    installsInto: /deps|_build/,
    recipes: [{ manager: 'mix', files: ['mix.lock', 'mix.exs'], commands: [['mix', 'deps.get', '--check-locked']] }],
  },
  swift: {
    installsInto: /\.build/,
    recipes: [
      {
        manager: 'swift',
        files: ['Package.resolved', 'Package.swift'],
        commands: [['swift', 'package', 'resolve', '--force-resolved-versions']],
      },
    ],
  },
  // After javascript, because a React Native Podfile reads node_modules.
  cocoapods: {
    installsInto: /Pods/,
    usesSources: { Podfile: /\b(path|p\w+_install)\b/ },
    recipes: [
      { manager: 'cocoapods', files: ['Podfile.lock', 'Podfile'], commands: [['pod', 'install', '--deployment']] },
    ],
  },
};

const ALL = Object.values(ECOSYSTEMS);

export const RECIPES: Record<string, Recipe[]> = mapValues(ECOSYSTEMS, ({ recipes }) => recipes);
export const MANAGER_CONFIGS = ALL.flatMap(({ configs = [] }) => configs);
export const USES_SOURCES: Record<string, RegExp> = Object.assign({}, ...ALL.map(({ usesSources }) => usesSources));
const DEPENDENCY_FOLDER = new RegExp(`(^|/)(${ALL.flatMap((each) => each.installsInto?.source ?? []).join('|')})/`);

export function isDependency(entry: string): boolean {
  return DEPENDENCY_FOLDER.test(entry);
}
