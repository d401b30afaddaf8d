import type { LanguageFn } from 'highlight.js/lib/core';
import bash from 'highlight.js/lib/languages/bash';
import c from 'highlight.js/lib/languages/c';
import clojure from 'highlight.js/lib/languages/clojure';
import cmake from 'highlight.js/lib/languages/cmake';
import cpp from 'highlight.js/lib/languages/cpp';
import csharp from 'highlight.js/lib/languages/csharp';
import css from 'highlight.js/lib/languages/css';
import dart from 'highlight.js/lib/languages/dart';
import diff from 'highlight.js/lib/languages/diff';
import dockerfile from 'highlight.js/lib/languages/dockerfile';
import elixir from 'highlight.js/lib/languages/elixir';
import erlang from 'highlight.js/lib/languages/erlang';
import fsharp from 'highlight.js/lib/languages/fsharp';
import go from 'highlight.js/lib/languages/go';
import graphql from 'highlight.js/lib/languages/graphql';
import groovy from 'highlight.js/lib/languages/groovy';
import haskell from 'highlight.js/lib/languages/haskell';
import ini from 'highlight.js/lib/languages/ini';
import java from 'highlight.js/lib/languages/java';
import javascript from 'highlight.js/lib/languages/javascript';
import json from 'highlight.js/lib/languages/json';
import julia from 'highlight.js/lib/languages/julia';
import kotlin from 'highlight.js/lib/languages/kotlin';
import less from 'highlight.js/lib/languages/less';
import lua from 'highlight.js/lib/languages/lua';
import makefile from 'highlight.js/lib/languages/makefile';
import markdown from 'highlight.js/lib/languages/markdown';
import nix from 'highlight.js/lib/languages/nix';
import objectivec from 'highlight.js/lib/languages/objectivec';
import ocaml from 'highlight.js/lib/languages/ocaml';
import perl from 'highlight.js/lib/languages/perl';
import php from 'highlight.js/lib/languages/php';
import powershell from 'highlight.js/lib/languages/powershell';
import protobuf from 'highlight.js/lib/languages/protobuf';
import python from 'highlight.js/lib/languages/python';
import r from 'highlight.js/lib/languages/r';
import ruby from 'highlight.js/lib/languages/ruby';
import rust from 'highlight.js/lib/languages/rust';
import scala from 'highlight.js/lib/languages/scala';
import scss from 'highlight.js/lib/languages/scss';
import sql from 'highlight.js/lib/languages/sql';
import swift from 'highlight.js/lib/languages/swift';
import typescript from 'highlight.js/lib/languages/typescript';
import xml from 'highlight.js/lib/languages/xml';
import yaml from 'highlight.js/lib/languages/yaml';

/** By the library's names, which its grammars use for each other. With each go its files' endings or whole names. */
export const LANGUAGES: Record<string, [grammar: LanguageFn, files: string]> = {
  bash: [bash, 'sh bash zsh ksh bats .bashrc .bash_profile .profile .zshrc .envrc'],
  c: [c, 'c'],
  clojure: [clojure, 'clj cljc cljs edn'],
  cmake: [cmake, 'cmake cmakelists.txt'],
  cpp: [cpp, 'h cc cpp cxx hh hpp hxx cu ino'],
  csharp: [csharp, 'cs'],
  css: [css, 'css'],
  dart: [dart, 'dart'],
  diff: [diff, 'diff patch'],
  dockerfile: [dockerfile, 'dockerfile containerfile'],
  elixir: [elixir, 'ex exs'],
  erlang: [erlang, 'erl hrl'],
  fsharp: [fsharp, 'fs fsi fsx'],
  go: [go, 'go'],
  graphql: [graphql, 'graphql gql'],
  groovy: [groovy, 'groovy gradle jenkinsfile'],
  haskell: [haskell, 'hs'],
  ini: [ini, 'ini toml cfg .editorconfig .gitconfig .gitmodules cargo.lock uv.lock'],
  java: [java, 'java'],
  javascript: [javascript, 'js jsx cjs mjs'],
  json: [json, 'json jsonc json5 jsonl ipynb'],
  julia: [julia, 'jl'],
  kotlin: [kotlin, 'kt kts'],
  less: [less, 'less'],
  lua: [lua, 'lua'],
  makefile: [makefile, 'mk makefile gnumakefile'],
  markdown: [markdown, 'md mdx markdown'],
  nix: [nix, 'nix'],
  objectivec: [objectivec, 'm mm'],
  ocaml: [ocaml, 'ml mli'],
  perl: [perl, 'pl pm'],
  php: [php, 'php'],
  powershell: [powershell, 'ps1 psm1'],
  protobuf: [protobuf, 'proto'],
  python: [python, 'py pyi bzl bazel'],
  r: [r, 'r'],
  ruby: [ruby, 'rb rake gemspec gemfile rakefile'],
  rust: [rust, 'rs'],
  scala: [scala, 'scala sbt'],
  scss: [scss, 'scss'],
  sql: [sql, 'sql'],
  swift: [swift, 'swift'],
  typescript: [typescript, 'ts tsx cts mts'],
  xml: [xml, 'xml html htm svg vue svelte plist csproj xsd'],
  yaml: [yaml, 'yaml yml'],
};
