import type { LanguageFn } from '#highlight.js/core';
import bash from '#highlight.js/languages/bash';
import c from '#highlight.js/languages/c';
import clojure from '#highlight.js/languages/clojure';
import cmake from '#highlight.js/languages/cmake';
import cpp from '#highlight.js/languages/cpp';
import csharp from '#highlight.js/languages/csharp';
import css from '#highlight.js/languages/css';
import dart from '#highlight.js/languages/dart';
import diff from '#highlight.js/languages/diff';
import dockerfile from '#highlight.js/languages/dockerfile';
import elixir from '#highlight.js/languages/elixir';
import erlang from '#highlight.js/languages/erlang';
import fsharp from '#highlight.js/languages/fsharp';
import go from '#highlight.js/languages/go';
import graphql from '#highlight.js/languages/graphql';
import groovy from '#highlight.js/languages/groovy';
import haskell from '#highlight.js/languages/haskell';
import ini from '#highlight.js/languages/ini';
import java from '#highlight.js/languages/java';
import javascript from '#highlight.js/languages/javascript';
import json from '#highlight.js/languages/json';
import julia from '#highlight.js/languages/julia';
import kotlin from '#highlight.js/languages/kotlin';
import less from '#highlight.js/languages/less';
import lua from '#highlight.js/languages/lua';
import makefile from '#highlight.js/languages/makefile';
import markdown from '#highlight.js/languages/markdown';
import nix from '#highlight.js/languages/nix';
import objectivec from '#highlight.js/languages/objectivec';
import ocaml from '#highlight.js/languages/ocaml';
import perl from '#highlight.js/languages/perl';
import php from '#highlight.js/languages/php';
import powershell from '#highlight.js/languages/powershell';
import protobuf from '#highlight.js/languages/protobuf';
import python from '#highlight.js/languages/python';
import r from '#highlight.js/languages/r';
import ruby from '#highlight.js/languages/ruby';
import rust from '#highlight.js/languages/rust';
import scala from '#highlight.js/languages/scala';
import scss from '#highlight.js/languages/scss';
import sql from '#highlight.js/languages/sql';
import swift from '#highlight.js/languages/swift';
import typescript from '#highlight.js/languages/typescript';
import xml from '#highlight.js/languages/xml';
import yaml from '#highlight.js/languages/yaml';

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
