version: "2"

run:
  build-tags: [e2e, colibri_source]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|Tick|NewTimer|NewTicker)$
          msg: decisions and projections are pure, so time arrives as events
    # Imports point one way: cmd, services, projections, events.
    depguard:
      rules:
        events:
          files: ["**/events/**"]
          deny:
            - {pkg: gainsay/projections, desc: events is the bottom layer}
            - {pkg: gainsay/services, desc: events is the bottom layer}
        below-services:
          files: ["**/projections/**", "**/internal/**", "!**/services/**", "!$test"]
          deny:
            - {pkg: gainsay/services, desc: only the command wires services}
        gate:
          files: ["**/services/gate/**"]
          deny:
            - {pkg: gainsay/services/launcher, desc: services share nothing but events}
            - {pkg: gainsay/services/scorer, desc: services share nothing but events}
            - {pkg: gainsay/services/report, desc: services share nothing but events}
        launcher:
          files: ["**/services/launcher/**"]
          deny:
            - {pkg: gainsay/services/gate, desc: services share nothing but events}
            - {pkg: gainsay/services/scorer, desc: services share nothing but events}
            - {pkg: gainsay/services/report, desc: services share nothing but events}
            - {pkg: gainsay/internal/verdict/stats, desc: the launcher never judges}
        scorer:
          files: ["**/services/scorer/**"]
          deny:
            - {pkg: gainsay/services/gate, desc: services share nothing but events}
            - {pkg: gainsay/services/launcher, desc: services share nothing but events}
            - {pkg: gainsay/services/report, desc: services share nothing but events}
            - {pkg: gainsay/internal/accuracy/ask, desc: the scorer never talks to a model server}
        report:
          files: ["**/services/report/**"]
          deny:
            - {pkg: gainsay/services/gate, desc: services share nothing but events}
            - {pkg: gainsay/services/launcher, desc: services share nothing but events}
            - {pkg: gainsay/services/scorer, desc: services share nothing but events}
        pure:
          files: ["**/projections/**", "**/internal/verdict/stats/**", "**/internal/verdict/decide/**", "!$test"]
          deny:
            - {pkg: os, desc: decisions and projections read no file or variable}
            - {pkg: net, desc: decisions and projections do no I/O}
            - {pkg: gainsay/events/eventlog, desc: decisions and projections do no I/O}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(projections|internal/verdict/stats|internal/verdict/decide)/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gainsay]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
