# test/install puts the tools that it fetches here. Those that are already on the PATH win.
export PATH := $(PATH):$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/slotwise/bin

flink = flink-$(shell sed -n 's/.*$(1)Flink = "\(.*\)"/\1/p' test/lab/lab.go)
# Through env, as old versions of make look programs up in the PATH that they were started with.
GO := env go
MAVEN := env mvn --batch-mode --quiet -Dstyle.color=never
HOOK := hook/target/slotwise-hook.jar

.PHONY: build demo bench test e2e lint format clean

build: $(HOOK)
	@test/install go
	@echo "==> Building build/slotwise (a few minutes the first time)"
	@$(GO) build -o build/slotwise ./cmd/slotwise

$(HOOK): pom.xml $(shell find hook test/jobs -name target -prune -o -type f -print)
	@test/install java
	@echo "==> Building the hook and the lab's jobs"
	@$(MAVEN) package -DskipTests

demo: build
	@test/install postgres $(call flink,Newest) $(if $(filter 1,$(KUBE)),kubernetes)
	@$(GO) -C test build -o ../build/demo ./demo
	@exec build/demo $(if $(filter 1,$(KUBE)),-kubernetes)

export SCENARIO ?= mixed
export SCALE ?= 1
bench: build
	@test/install postgres $(call flink,Newest) $(if $(filter native,$(SCENARIO)),kubernetes)
	@$(GO) -C test build -o ../build/benchmark ./bench
	@exec build/benchmark -scenario "$$SCENARIO" -scale "$$SCALE"

# One package of the lab at a time, since each needs the machine's cores to itself.
test: build
	@test/install postgres $(call flink,Oldest) $(call flink,Newest) chromium node-exporter
	$(MAVEN) test
	$(GO) test $(GOTESTFLAGS) ./...
	$(GO) -C test test $(GOTESTFLAGS) -count=1 -p=1 -timeout=20m ./lab ./bench ./system

e2e: build
	@test/install postgres $(call flink,Newest) kubernetes
	$(GO) -C test test $(GOTESTFLAGS) -count=1 -timeout=20m ./e2e

lint:
	@test/install go java golangci-lint
	$(MAVEN) spotless:check test-compile spotbugs:check
	$(GO) vet ./...
	$(GO) -C test vet ./...
	env golangci-lint run
	cd test && golangci-lint run

format:
	@test/install go java golangci-lint
	$(MAVEN) spotless:apply
	env golangci-lint fmt
	cd test && golangci-lint fmt

clean:
	rm -rf build hook/target test/jobs/target
