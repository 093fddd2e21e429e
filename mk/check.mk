# Each test/unit/test_NAME.c is a Check program; test/cases holds real jobs, run by pytest.

UNIT_SOURCES := $(wildcard test/unit/test_*.c)
UNIT_SUPPORT_ARCHIVE = $(BUILD)/obj/unit-support.a
UNIT ?= $(UNIT_SOURCES:test/unit/test_%.c=%)
UNIT_PROGRAMS = $(UNIT:%=$(BUILD)/test/test_%)
THREADED_UNIT = $(patsubst test/unit/test_%.c,%, \
	$(shell grep -lE 'pthread_create|under ThreadSanitizer' $(UNIT:%=test/unit/test_%.c) /dev/null))

# The system's Python is the one that sees the distribution's pytest and mpi4py.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
PYTEST = TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest

$(BUILD)/obj/test/unit/%.o: ALL_CFLAGS += -Itest/unit $(CHECK_CFLAGS)
$(UNIT_SUPPORT_ARCHIVE): $(call objects,$(wildcard test/unit/support/*.c) \
	$(patsubst %,lib/front/%.c,actions threads next))
$(call objects,test/unit/support/unoptimised.c): ALL_CFLAGS += -O0
.SECONDARY: $(call objects,$(UNIT_SOURCES) test/unit/main.c)

UNIT_LIBS = -Wl,--start-group $(filter %.a,$^) -Wl,--end-group \
	$(LDLIBS) $(CHECK_LIBS) $(TOOL_LIBS) $(GUEST_LIBS)

$(BUILD)/test/test_%: $(call objects,test/unit/test_%.c test/unit/main.c) \
		$(UNIT_SUPPORT_ARCHIVE) $(TOOL_ARCHIVE) $(GUEST_ARCHIVE) | $(KEEPER)
	$(if $(CHECK_LIBS),,$(error Check is missing: run "make deps"))
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) $(filter %.o,$^) $(UNIT_LIBS) -o $@

.PHONY: check check-unit check-asan check-tsan check-cases check-mpi
# Under -j the unit tests' three builds share the processors. Real jobs need them all.
check: ## run all tests
	@$(MAKE) --keep-going --output-sync check-unit check-asan check-tsan; units=$$?; \
		$(MAKE) check-cases && exit $$units

# Sanitizers report to files, because tests and the library's threads take over standard error.
SANITIZER_REPORT = $(abspath $(BUILD))/sanitizer-report
check-unit: export TSAN_OPTIONS += log_path=$(SANITIZER_REPORT)
check-unit: export ASAN_OPTIONS += log_path=$(SANITIZER_REPORT)

check-unit: $(UNIT_PROGRAMS) ## the unit tests, or only UNIT="NAME..."
	@rm -f $(SANITIZER_REPORT).*; failed=0; \
	for program in $^; do $(UNIT_RUNNER) $$program || failed=1; done; \
	cat $(SANITIZER_REPORT).* 2>/dev/null; exit $$failed

# Older sanitizer runtimes crash at random under the address randomisation of newer kernels.
SANITIZED = CFLAGS='-O1 -g -fno-omit-frame-pointer' \
	UNIT_RUNNER='$(shell setarch -R true 2>/dev/null && echo setarch -R)'

check-asan: ## the unit tests under AddressSanitizer and UBSan
	@$(MAKE) check-unit BUILD=$(BUILD)/asan SANITIZE=address,undefined $(SANITIZED)

check-tsan: ## the threaded unit tests under ThreadSanitizer
	@$(MAKE) check-unit BUILD=$(BUILD)/tsan SANITIZE=thread $(SANITIZED) UNIT='$(THREADED_UNIT)'

check-cases: all ## real MPI jobs; PYTEST_FLAGS='-k WORD' picks some
	$(PYTEST) test/cases -m 'not long' $(PYTEST_FLAGS)

check-mpi: all ## the same jobs on the MPI installed in MPI_HOME=DIR
	$(if $(MPI_HOME),,$(error give the installation, as in "make check-mpi MPI_HOME=/opt/mpich"))
	TEST_MPI_HOME=$(abspath $(MPI_HOME)) $(PYTEST) test/cases $(PYTEST_FLAGS)

# What takes too long for `make check`, or needs more than it installs.
.PHONY: check-long check-hangs check-kills check-network check-pythons check-slurm capture
check-long: all ## the real jobs that `make check` has no time for
	$(PYTEST) test/cases -m long $(PYTEST_FLAGS)

check-hangs: all ## every real hang, and not only one of each kind
	$(PYTEST) test/cases/test_hangs.py -m long $(PYTEST_FLAGS)

check-kills: all ## kill KILLS=200 correct jobs at random moments, and merge each
	$(PYTEST) test/cases/soak_kills.py $(PYTEST_FLAGS)

check-network: all ## FAULTS=500 stops and kills on two hosts, with logs on GlusterFS; needs root
	test/cases/two-hosts run test/cases/network-disk env \
		$(PYTEST) test/cases/soak_network.py $(PYTEST_FLAGS)

check-pythons: all ## read the stacks of each interpreter in PYTHONS="PATH..."
	$(if $(PYTHONS),,$(error name them, as in 'make check-pythons PYTHONS="python3.9 python3.13"'))
	TEST_PYTHONS='$(PYTHONS)' $(PYTEST) test/cases/test_stack.py -k interpreter

check-slurm: all ## srun, and a whole site, on a private one-node Slurm; needs root
	$(PYTEST) test/cases/slurm_check.py test/cases/site_check.py $(PYTEST_FLAGS)

capture: all ## keep the logs of a few real jobs in test/captured, for a new format version
	unshare --map-root-user --mount --uts --net sh -ec 'hostname node0; ip link set lo up; \
		mount --bind . /mnt; cd /mnt; env -i PATH=/usr/bin HOME=/mnt/build $(PYTHON) -m pytest \
		--basetemp=build/job test/cases/capture.py $(PYTEST_FLAGS)'
