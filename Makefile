# A front for CMake. `make` only builds; `make demo` and `make test` first install what is missing.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

.PHONY: all configure demo test bench sanitize packages wheel docs dependencies clean
.NOTPARALLEL:

all: configure
	@scripts/build $(BUILD) $(JOBS)

configure:
	@command -v cmake >/dev/null || { echo 'CMake is missing. This installs it: sudo apt-get install cmake' >&2; exit 1; }
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) >/dev/null

demo: dependencies configure
	@scripts/demo $(BUILD) $(JOBS)

test: override CMAKE_FLAGS += -DCUDNNCHECK_TESTS=ON
test: dependencies all
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure

bench: override CMAKE_FLAGS += -DCUDNNCHECK_TESTS=ON
bench: all
	python3 tests/bench/table.py $(BUILD) $(PARTS)

sanitize: dependencies
	scripts/sanitize $(BUILD)/address address,undefined
	scripts/sanitize $(BUILD)/thread thread

packages: all
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages

wheel:
	scripts/build-wheel $(BUILD)/packages

docs: all
	$(BUILD)/bin/cudnncheck rules --markdown > docs/rules.md

dependencies:
	@scripts/install-packages g++ cmake binutils python3 libfmt-dev nlohmann-json3-dev libcli11-dev catch2

clean:
	rm -rf $(BUILD)
