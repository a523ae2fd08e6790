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
        - pattern: ^net\.(Dial|Listen|Lookup|Resolve|Interface)
          msg: decisions and projections are pure, so they do no I/O
        - pattern: ^rand\.(Float|Int|Uint|N$|Norm|Exp|Perm|Shuffle)
          msg: decisions and projections are pure, so they draw only from a seeded source
    # The layout in docs/architecture.md: each row may import only itself and the rows above it. No row imports internal/dev.
    depguard:
      rules:
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base]
          deny: &below [{pkg: gainsay, desc: a row of the layout imports only the rows above it}]
        events:
          files: ["${base-path}/events/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events]
          deny: *below
        launch:
          files: ["${base-path}/internal/launch/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch]
          deny: *below
        machine:
          files: ["${base-path}/internal/machine/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine]
          deny: *below
        load:
          files: ["${base-path}/internal/load/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load]
          deny: *below
        accuracy:
          files: ["${base-path}/internal/accuracy/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy]
          deny: *below
        sim:
          files: ["${base-path}/internal/sim/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim]
          deny: *below
        projections:
          files: ["${base-path}/projections/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections]
          deny: *below
        verdict:
          files: ["${base-path}/internal/verdict/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict]
          deny: *below
        fleet:
          files: ["${base-path}/internal/fleet/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet]
          deny: *below
        plan:
          files: ["${base-path}/internal/plan/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet,
            gainsay/internal/plan, gainsay/schemas]
          deny: *below
        session:
          files: ["${base-path}/internal/session/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet,
            gainsay/internal/plan, gainsay/schemas, gainsay/internal/session]
          deny: *below
        audit-and-exchange:
          files: ["${base-path}/internal/audit/**", "${base-path}/internal/exchange/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet,
            gainsay/internal/plan, gainsay/schemas, gainsay/internal/session, gainsay/internal/audit, gainsay/internal/exchange]
          deny: *below
        services:
          files: ["${base-path}/services/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet, gainsay/internal/plan, gainsay/schemas,
            gainsay/internal/session, gainsay/internal/audit, gainsay/internal/exchange, gainsay/services]
          deny: [{pkg: gainsay, desc: "a service imports neither internal/cli, nor the simulator, nor test support"}]
        cli:
          files: ["${base-path}/internal/cli/**", "!$test"]
          list-mode: lax
          allow: [gainsay/internal/base, gainsay/events, gainsay/internal/launch, gainsay/internal/machine, gainsay/internal/load,
            gainsay/internal/accuracy, gainsay/internal/sim, gainsay/projections, gainsay/internal/verdict, gainsay/internal/fleet,
            gainsay/internal/plan, gainsay/schemas, gainsay/internal/session, gainsay/internal/audit, gainsay/internal/exchange, gainsay/services,
            gainsay/internal/cli]
          deny: *below
        cmd:
          files: ["${base-path}/cmd/**", "!$test"]
          deny: [{pkg: gainsay/internal/dev, desc: the product never imports test support}]

        gate:
          files: ["${base-path}/services/gate/**"]
          list-mode: lax
          allow: [gainsay/services/gate]
          deny:
            - {pkg: gainsay/services, desc: services share nothing but events}
        launcher:
          files: ["${base-path}/services/launcher/**", "!$test"]
          list-mode: lax
          allow: [gainsay/services/launcher]
          deny:
            - {pkg: gainsay/services, desc: services share nothing but events}
            - {pkg: gainsay/internal/verdict, desc: the launcher never judges}
        scorer:
          files: ["${base-path}/services/scorer/**"]
          list-mode: lax
          allow: [gainsay/services/scorer]
          deny:
            - {pkg: gainsay/services, desc: services share nothing but events}
            - {pkg: gainsay/internal/accuracy/ask, desc: the scorer never talks to a model server}
        report:
          files: ["${base-path}/services/report/**"]
          list-mode: lax
          allow: [gainsay/services/report]
          deny:
            - {pkg: gainsay/services, desc: services share nothing but events}

        # Everything that Decide and the projections run. These packages may import only each other, so none can reach I/O through another.
        pure:
          files:
            - ${base-path}/events/*.go
            - ${base-path}/projections/**
            - ${base-path}/internal/{verdict,launch}/**
            - ${base-path}/internal/load/metrics/**
            - ${base-path}/internal/base/{badinput,environ,limit,ptr,secret,wording}/**
            - "!$test"
          list-mode: lax
          allow: [gainsay/events$, gainsay/projections, gainsay/internal/verdict, gainsay/internal/launch, gainsay/internal/load/metrics,
            gainsay/internal/base/badinput, gainsay/internal/base/environ, gainsay/internal/base/limit, gainsay/internal/base/ptr,
            gainsay/internal/base/secret, gainsay/internal/base/wording]
          deny:
            - {pkg: gainsay, desc: a pure package imports only pure packages}
            - {pkg: os, desc: a pure package reads no file or variable}
            - {pkg: syscall, desc: a pure package reads no file or variable}
            - {pkg: net/http, desc: a pure package does no I/O}
            - {pkg: crypto/rand, desc: a pure package takes its seeds as data}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(events/[^/]+$|projections/|internal/(verdict|launch|load/metrics|base/(badinput|environ|limit|ptr|secret|wording))/)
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
