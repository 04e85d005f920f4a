# A thin front to CMake. CONTRIBUTING.md describes the targets.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
# One more than the cores, since many tests wait.
JOBS ?= $(shell expr $$(nproc) + 1)
SANITIZED_FLAGS = -DCMAKE_C_COMPILER=clang -DSEAR_WERROR=ON -DSEAR_SANITIZE=address,undefined
# These two are unoptimized, as CI has little time to build them.
FUZZ_FLAGS = -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_C_FLAGS_FUZZ='-O0 -gline-tables-only' \
             -DSEAR_SANITIZE=address,undefined,fuzzer-no-link -DSEAR_WITH_SERVER=OFF -DSEAR_WITH_BPF=OFF \
             -DSEAR_WITH_VIEWER=OFF
THREADS_FLAGS = -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Threads -DCMAKE_C_FLAGS_THREADS='-O0 -gline-tables-only' \
                -DSEAR_SANITIZE=thread
SECONDS = 0

.PHONY: all setup sanitized thread-sanitized demo install deb dist portable test test-distros test-portable test-cluster test-install test-sanitized test-threads test-vm test-arm conformance fuzz lint format bench clean
.NOTPARALLEL:

all:
	@test -f $(BUILD)/build.ninja -a -z "$(CMAKE_FLAGS)" || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

# A build that left a part out looks again.
setup:
	@scripts/setup.sh build $(ALSO)
	@test ! -f $(BUILD)/left-out.txt || rm -f $(BUILD)/build.ninja

demo: ALSO = demo
demo: setup
	@$(MAKE) --no-print-directory all
	@cmake --build $(BUILD) --target demo_program
	$(BUILD)/sear $(BUILD)/examples/search_service
	@command -v sear >/dev/null || echo 'To try those commands before installing: export PATH="$(abspath $(BUILD)):$$PATH"'

# After sudo, a manifest of root's would stop the next installation. The loader finds libsear only through its cache.
install: all
	DESTDIR='$(DESTDIR)' cmake --install $(BUILD) --prefix '$(PREFIX)'
	@test "$$(id -u)" != 0 || chown --reference=$(BUILD) $(BUILD)/install_manifest.txt
	@test "$$(id -u)" != 0 || test '$(DESTDIR)$(PREFIX:/=)' != /usr/local || /sbin/ldconfig

deb: setup all
	@scripts/setup.sh deb
	cd $(BUILD) && cpack

dist:
	@scripts/setup.sh build dist
	@BUILD='$(BUILD)' scripts/dist.sh

portable:
	@BUILD='$(BUILD)' scripts/portable.sh $(ARCH)

test-portable: setup all portable
	@scripts/setup.sh test roots ssh
	SEAR_BUILD=$(abspath $(BUILD)) scripts/pytest.sh tests/portable tests/ssh

test:
	@scripts/setup.sh build test
	@cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --target all test_programs
	@test "$$(id -u)" = 0 || test "$$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 || \
	    echo 'test: many tests need perf events, and will fail. To allow them: sudo sysctl kernel.perf_event_paranoid=2' >&2
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error $(if $(ONLY),-R '$(ONLY)')

sanitized:
	@scripts/setup.sh build test lint
	@cmake -S . -B $(BUILD)/sanitized -G Ninja $(SANITIZED_FLAGS)
	@cmake --build $(BUILD)/sanitized --target all test_programs

test-sanitized: sanitized
	@$(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized CMAKE_FLAGS='$(SANITIZED_FLAGS)'

thread-sanitized:
	@scripts/setup.sh build test lint
	@cmake -S . -B $(BUILD)/threads -G Ninja $(THREADS_FLAGS)
	@cmake --build $(BUILD)/threads

test-threads: thread-sanitized
	SEAR_BUILD=$(abspath $(BUILD))/threads scripts/test_threads.sh

test-vm: setup all
	@scripts/setup.sh test vm
	SEAR_BUILD=$(abspath $(BUILD)) scripts/pytest.sh tests/vm

test-cluster:
	@scripts/weed.sh >/dev/null
	@scripts/setup.sh build test cluster
	@cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --target all server_store_test
	SEAR_BUILD=$(abspath $(BUILD)) scripts/pytest.sh tests/cluster

test-arm: setup all
	@scripts/setup.sh test vm arm
	BUILD='$(BUILD)' scripts/build_for_arm_tests.sh
	SEAR_BUILD=$(abspath $(BUILD)) scripts/pytest.sh tests/arm

test-install:
	@scripts/setup.sh build test deb dist
	scripts/pytest.sh tests/install

test-distros:
	@scripts/setup.sh build test roots dist
	scripts/pytest.sh tests/distros -rP $(if $(ONLY),-k '$(ONLY)')

conformance: all
	@test -d "$(CORPUS)" || { echo "conformance: give the folder of sample files as CORPUS=PATH" >&2; exit 2; }
	SEAR_BUILD=$(abspath $(BUILD)) SEAR_CORPUS=$(abspath $(CORPUS)) scripts/pytest.sh tests/conformance

fuzz:
	@scripts/setup.sh build lint
	@cmake -S . -B $(BUILD)/fuzz -G Ninja $(FUZZ_FLAGS)
	@cmake --build $(BUILD)/fuzz --target sear-fuzz
	PYTHONPATH=tests python3 -B -m fuzz.run $(BUILD)/fuzz --seconds $(SECONDS) --only '$(ONLY)'

lint: setup all
	@scripts/setup.sh lint
	BUILD=$(BUILD) scripts/lint.sh

format:
	git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp' | xargs clang-format -i
	npm --prefix web run --silent format

bench: setup all
	@scripts/setup.sh test bench cluster
	SEAR_BUILD=$(abspath $(BUILD)) bench/run.sh $(ONLY)

clean:
	rm -rf $(BUILD)
