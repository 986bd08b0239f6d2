IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
SOAK_NODES ?= 50
SOAK_FOR ?= 10m

.PHONY: image deploy-test node-soak cluster-simulation

# An OCI image layout in dist/image. It needs no container engine, and no base image.
image: $(patsubst %,dist/binaries/%/wasmr,$(IMAGE_PLATFORMS))
	go run ./deploy/image -out dist/image -version $(VERSION) $(foreach p,$(IMAGE_PLATFORMS),$(p)=dist/binaries/$(p)/wasmr)

dist/binaries/%/wasmr: FORCE
	@GOOS=$(*D) GOARCH=$(*F) scripts/go-build.sh $@ -ldflags "$(LDFLAGS)" ./cmd/wasmr

# The chart against a real API server, which it downloads, and its pods from the image's own files.
deploy-test: bin/wasmr bin/examples/go/wordcount.wasm
	$(MAKE) image IMAGE_PLATFORMS=linux/$(shell go env GOARCH)
	scripts/tools.sh kube
	go test -tags interop -count 1 -timeout 15m ./deploy

# Real nodes in network namespaces, with latency, loss and partitions, under rolling restarts.
node-soak:
	WASMR_TEST_SOAK_NODES=$(SOAK_NODES) WASMR_TEST_SOAK_FOR=$(SOAK_FOR) go test -count 1 -timeout 0 -v -run TestManyNodes ./e2e

# Many more seeds than make test runs, and a job of 100,000 maps by 10,000 partitions on 1,000 nodes.
cluster-simulation:
	WASMR_TEST_SEEDS=1000 WASMR_TEST_SOAK=1 go test -count 1 -timeout 2h -v -run 'TestAJobOutlives|TestAHugeJob' ./cluster
