version: "3"

tasks:
  build:
    desc: Build bin/gainsay
    env: {CGO_ENABLED: "0"}
    cmd: go build -trimpath -o bin/gainsay ./cmd/gainsay

  release:
    desc: Build the archives for Linux and macOS into bin/release. VERSION=v1.0.0 stands in for HEAD's tag
    cmd: .ci/release {{shellQuote (default "" .VERSION)}}

  freeze:
    desc: Record a store and bundles, which every later version must open. Needs VERSION=v1.0.0
    cmd: go test ./cmd/gainsay -count 1 -run '^TestCompatibility$' -freeze={{shellQuote (default "none" .VERSION)}} {{.CLI_ARGS}}

  test:
    desc: Run the tests, which need nothing but Go
    cmd: go test {{.CLI_ARGS}} ./...

  lint:
    desc: Check types, style and the import rules
    cmds:
      - go vet -tags e2e,colibri_source ./...
      - golangci-lint run

  fuzz:
    desc: Run every fuzz target for TIME (default 10s). ONLY=REGEXP picks some, by path or name
    cmd: |
      failed=0
      for found in $(git grep --untracked -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's/func //' | grep -E {{shellQuote (default "." .ONLY)}}); do
        echo "$found"
        go test -run '^$' -fuzz "^${found#*:}\$" -fuzztime {{shellQuote (default "10s" .TIME)}} -fuzzminimizetime 0s {{.CLI_ARGS}} "./$(dirname "$found")" || failed=1
      done
      exit $failed

  schemas:
    desc: Generate the JSON Schemas, and the manual's tables of keys and flags, from the Go source
    cmd: go generate ./schemas ./cmd/gainsay

  engines:
    desc: Install vLLM and SGLang into the cache, with stand-ins for their GPU kernels. Needs uv and Python 3.12
    cmd: internal/dev/engines/install {{.CLI_ARGS}}

  e2e:
    desc: Tune real llama-server, vLLM and SGLang, installing them and a small model if need be
    cmd: go test -tags e2e -p 1 -timeout 120m -run '^TestReal' -v {{.CLI_ARGS}} ./...

  bench:
    desc: Run the calibration and the benchmarks on an idle machine. RUN=FOLDER adds rescoring that EvalPlus run
    cmds:
      - go test -p 1 -run '^$' -bench . -timeout 60m ./...
      - go run ./internal/dev/benchmarks/clients
      - cmd: go run ./internal/dev/benchmarks/rescore -run {{shellQuote .RUN}}
        if: test -n {{shellQuote (default "" .RUN)}}

  fleet:
    desc: Run three NATS nodes and the four services on loopback, until Ctrl-C
    deps: [build]
    cmd: deploy/local-fleet {{.CLI_ARGS}}
