version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, unconvert, usetesting]
  settings:
    # Each stage lists the folders of internal/ that it may import. docs/development.md has the pipeline.
    depguard:
      rules:
        libraries:
          files: ["**/scoring/**", "**/slots/**", "**/flinkapi/**"]
          deny: &internal [{ pkg: slotwise/internal, desc: "a stage imports only earlier ones, and no lever imports another" }]
        foundations:
          files: ["**/internal/fleet/**", "**/internal/identity/**", "**/internal/protocol/**", "**/internal/quota/**", "**/internal/settings/**"]
          list-mode: lax
          deny: *internal
          allow: [slotwise/internal/fleet, slotwise/internal/identity, slotwise/internal/protocol, slotwise/internal/quota, slotwise/internal/settings]
        source:
          files: ["**/internal/source/**"]
          list-mode: lax
          deny: *internal
          allow: [slotwise/internal/fleet, slotwise/internal/identity, slotwise/internal/protocol, slotwise/internal/quota, slotwise/internal/source]
        analysis:
          files: ["**/internal/diagnosis/**", "**/internal/record/**", "**/internal/capacity/**", "**/internal/plan/**", "**/internal/events/**", "!$test"]
          list-mode: lax
          deny: *internal
          allow:
            - slotwise/internal/capacity
            - slotwise/internal/diagnosis
            - slotwise/internal/fleet
            - slotwise/internal/plan/lending
            - slotwise/internal/protocol
            - slotwise/internal/quota
            - slotwise/internal/record
            - slotwise/internal/settings
        store:
          files: ["**/internal/store/**", "**/internal/replica/**"]
          list-mode: lax
          deny: *internal
          allow:
            - slotwise/internal/identity
            - slotwise/internal/protocol
            - slotwise/internal/quota
            - slotwise/internal/record
            - slotwise/internal/replica
            - slotwise/internal/settings
            - slotwise/internal/store
        levers:
          files: ["**/internal/control/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: slotwise/internal/control, desc: no lever imports another }]
          allow: [slotwise/internal/control/backups/irlate, slotwise/internal/control/podpatch]
        before-status:
          files: ["**/internal/control/**", "!$test"]
          deny: [{ pkg: slotwise/internal/status, desc: &later it is a later stage }]
        before-simulate:
          files: ["**/internal/control/**", "**/internal/status/**"]
          deny: [{ pkg: slotwise/internal/simulate, desc: *later }, { pkg: slotwise/web, desc: *later }]
        before-server:
          files: ["**/internal/control/**", "**/internal/status/**", "**/internal/simulate/**", "**/web/**", "!$test"]
          deny: [{ pkg: slotwise/internal/server, desc: *later }]
        before-cli:
          files: ["**/internal/**", "**/web/**", "!**/internal/cli/**"]
          deny: [{ pkg: slotwise/internal/cli, desc: *later }]
    errcheck:
      # These write to a terminal or a reply, or close what was only read.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Only tests import it.
      - { path: internal/server/servertest, linters: [revive], text: "^exported" }
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [slotwise]
