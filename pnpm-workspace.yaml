packages:
  - apps/*
  - packages/*

catalog:
  execa: ^9.6.1
  zod: ^4.6.7

ignoredBuiltDependencies:
  - esbuild

updateNotifier: false
