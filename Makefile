# test/install puts the tools that it fetches here. Those that are already on the PATH win.
cache := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/slotwise
export PATH := $(PATH):$(cache)/bin
# The linter's cache names files by their full path, and gives false findings once another checkout is gone.
export GOLANGCI_LINT_CACHE := $(cache)/lint$(CURDIR)

version = $(shell sed -n 's/.*$(1)Flink = "\(.*\)"/\1/p' test/lab/lab.go)
flink = flink-$(call version,$(1))
kubelab = kubernetes kubelets kafka helm flink-home-$(call version,Newest)
# Through env, as old versions of make look programs up in the PATH that they were started with.
GO := env go
MAVEN := env mvn --batch-mode --quiet -Dstyle.color=never
HOOK := hook/target/slotwise-hook.jar
WEB_TOOLS := web/node_modules/.package-lock.json

.PHONY: build image dist demo bench test e2e versions fuzz lint format clean

build: $(HOOK)
	@test/install go
	@echo "==> Building build/slotwise (a few minutes the first time)"
	@$(GO) build -o build/slotwise ./cmd/slotwise

$(HOOK): pom.xml $(shell find hook test/jobs -name target -prune -o -type f -print)
	@test/install java
	@echo "==> Building the hook and the lab's jobs"
	@$(MAVEN) package -DskipTests

ARCHITECTURES ?= amd64 arm64
image: $(HOOK)
	@test/install go
	@$(GO) -C deploy/image build -o ../../build/make-image .
	@rm -rf build/image
	@build/make-image -architectures "$(ARCHITECTURES)" -push "$(PUSH)"

dist: $(HOOK)
	@test/install go
	@deploy/dist

$(WEB_TOOLS): web/package-lock.json
	@test/install node
	cd web && npm ci --silent

demo: build
	@test/install postgres $(call flink,Newest) $(if $(filter 1,$(KUBE)),kubernetes)
	@$(if $(filter 1-0,$(KUBE)-$(shell id -u)),test/install $(kubelab) && $(MAKE) --no-print-directory image ARCHITECTURES=$$($(GO) env GOARCH))
	@$(GO) -C test build -o ../build/demo ./demo
	@exec build/demo $(if $(filter 1,$(KUBE)),-kubernetes)

export SCENARIO ?= catch-up
export SCALE ?= 1
export ROUNDS ?= 3
export TRACE
# The scenarios that are not named here run Flink.
flink_scenarios = $(filter-out scale evictions flood outages pages,$(SCENARIO))
kafka_scenarios = kafka diagnosis skew catch-up spike day churn-lending drain
comma = ,
bench: build
	@$(if $(flink_scenarios),false,true) || test "$$(id -u)" = 0 || { echo "make bench needs root, as its nodes are cgroups" >&2; exit 1; }
	@test/install postgres $(if $(flink_scenarios),$(call flink,Newest)) $(if $(findstring diagnosis,$(SCENARIO)),$(call flink,Oldest)) $(if $(filter churn,$(subst $(comma), ,$(SCENARIO))),$(call flink,Oldest) zookeeper) $(if $(filter-out pace,$(flink_scenarios)),kubernetes)
	@$(if $(filter $(kafka_scenarios),$(subst $(comma), ,$(SCENARIO))),test/install $(kubelab) flink-home-$(call version,Oldest) && $(MAKE) --no-print-directory image ARCHITECTURES=$$($(GO) env GOARCH))
	@$(GO) -C test build -o ../build/benchmark ./bench
	@exec build/benchmark -scenario "$$SCENARIO" -scale "$$SCALE" -rounds "$$ROUNDS" -trace "$$TRACE"

# One package of the lab at a time, since each needs the machine's cores to itself. make lint runs vet.
test: build $(WEB_TOOLS)
	@test/install postgres pgbouncer $(call flink,Oldest) $(call flink,Newest) chromium node-exporter schemathesis java8
	$(MAVEN) test
	$(GO) test -vet=off $(GOTESTFLAGS) ./...
	$(GO) -C deploy/image test -vet=off ./slotwise-init
	THROUGH_PGBOUNCER=1 $(GO) test -vet=off $(GOTESTFLAGS) ./internal/store
	$(GO) -C test test -vet=off $(GOTESTFLAGS) -count=1 -p=1 -timeout=45m ./lab ./bench ./release ./system

e2e: ARCHITECTURES = $(shell $(GO) env GOARCH)
e2e: build image
	@test/install postgres $(kubelab) flink-home-$(call version,Oldest) zookeeper prometheus
	$(GO) -C test test -vet=off -count=1 -p=1 -parallel=3 -timeout=30m ./kubelab ./e2e

# The last patch of each release that docs/limits.md claims. make test has only the first and the last, and only one for a long test.
FLINK_VERSIONS ?= 1.20.5 2.0.2 2.1.3 2.2.1 2.3.0
versions: build
	@test/install postgres $(addprefix flink-,$(FLINK_VERSIONS))
	FLINK_VERSIONS="$(FLINK_VERSIONS)" $(GO) -C test test -vet=off -count=1 -v -timeout=120m -run '(OnRealFlink|ThroughTheProbe)$$' ./system

# make test runs only the seeds of these.
FUZZTIME ?= 20s
fuzz:
	@test/install go
	for package in $$(dirname $$(grep -rl '^func Fuzz' --include='*_test.go' internal)); do \
	  $(GO) test ./$$package -run '^$$' -fuzz . -fuzztime $(FUZZTIME) || exit; \
	done

lint: $(WEB_TOOLS)
	@test/install go java golangci-lint helm prometheus
	$(MAVEN) spotless:check test-compile spotbugs:check
	env golangci-lint run
	cd test && golangci-lint run
	@# These are the settings of make image, whose compiled packages it then shares.
	cd deploy/image && CGO_ENABLED=0 GOFLAGS="$$GOFLAGS -trimpath" golangci-lint run
	cd web && npm run --silent lint
	env helm lint --strict deploy/helm/slotwise --kube-version 1.34.0 --set serviceMonitor.enabled=true,tls.secret=api,webhook.clientCASecret=apiserver
	env promtool check rules deploy/monitoring/alerts.yaml
	env promtool test rules deploy/monitoring/alerts_test.yaml

format:
	@test/install go java golangci-lint
	$(MAVEN) spotless:apply
	env golangci-lint fmt
	cd test && golangci-lint fmt

clean:
	rm -rf build dist web/node_modules hook/target test/jobs/target
