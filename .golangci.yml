version: "2"
run:
  allow-parallel-runners: true
  build-tags: [interop]
linters:
  default: standard
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
