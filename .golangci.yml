version: "2"
run:
  allow-parallel-runners: true
  build-tags: [interop]
linters:
  default: standard
  enable: [depguard]
  settings:
    # Imports point one way, as the diagram in docs/architecture.md has them.
    depguard:
      rules:
        abi:
          files: ["**/abi/**", "!$test"]
          list-mode: strict
          allow: [$gostd, wasmr/abi]
        sdk:
          files: ["**/sdk/go/**", "!$test"]
          list-mode: strict
          allow: [$gostd, wasmr/abi, wasmr/sdk/go]
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - { pkg: wasmr/host, desc: internal/ is below the host }
            - { pkg: wasmr/cluster, desc: internal/ is below the cluster }
        host:
          files: ["${config-path}/host/**", "!$test"]
          deny:
            - { pkg: wasmr/cluster, desc: the cluster is one executor of the host }
            - { pkg: wasmr/sdk, desc: the host knows guests only by the ABI }
            - { pkg: github.com/urfave/cli, desc: flags are parsed in cmd }
        front-ends:
          files: ["${config-path}/host/**", "${config-path}/cluster/**", "!**/host/hadoop/**", "!$test"]
          deny:
            - { pkg: wasmr/host/hadoop, desc: only cmd names Hadoop's front ends }
            - { pkg: wasmr/host/testhost, desc: only cmd names a kind of program }
        scheduler:
          files: ["**/host/schedule/**", "**/cluster/internal/term/**"]
          list-mode: strict
          allow: [$gostd]
        below-the-driver:
          files:
            - "**/host/{format,input,output,commit,shuffle,sandbox,program,task,worker,plan}/**"
            - "!$test"
          deny:
            - { pkg: wasmr/host/job, desc: the driver is above this package }
            - { pkg: wasmr/host/local, desc: the session is above this package }
            - { pkg: wasmr/host/reuse, desc: the store of results is above this package }
        below-tasks:
          files: ["**/host/{format,input,output,commit,shuffle,sandbox,program}/**", "!$test"]
          deny:
            - { pkg: wasmr/host/worker$, desc: workers are above this package }
            - { pkg: wasmr/host/task, desc: a task is above this package }
            - { pkg: wasmr/host/plan, desc: the plan is above this package }
        formats:
          files: ["**/host/format/**", "!$test"]
          list-mode: lax
          allow: [wasmr/host/format]
          deny:
            - { pkg: wasmr/host, desc: a format knows nothing else of the host }
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
