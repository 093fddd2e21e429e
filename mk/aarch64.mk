# Builds for aarch64 with Debian's cross compiler and arm64 packages, and tests that in an emulated
# machine. A real kernel runs there, since stacks need its /proc and its signal frames.

AARCH64 = $(abspath $(BUILD))/aarch64
AARCH64_ROOT = $(AARCH64)/root
AARCH64_UNIT ?= stack path watch watch_threads recorder store reason
AARCH64_LIBRARIES = $(AARCH64_ROOT)/usr/lib/aarch64-linux-gnu $(AARCH64_ROOT)/lib/aarch64-linux-gnu

$(AARCH64)/kernel: test/aarch64/unpack
	$< $(@D) && touch $@

# Return addresses are signed, as most distributions now have them.
.PHONY: aarch64 check-aarch64
aarch64: $(AARCH64)/kernel
	@$(MAKE) BUILD=$(AARCH64)/build CC='$(AARCH64_LAUNCHER) aarch64-linux-gnu-gcc' \
		CFLAGS='-O2 -g -mbranch-protection=standard' BACKENDS=mpich \
		CPPFLAGS='-idirafter $(AARCH64_ROOT)/usr/include' \
		MPI_CFLAGS_mpich='-isystem $(AARCH64_ROOT)/usr/include/aarch64-linux-gnu/mpich' \
		LDFLAGS='$(foreach folder,$(AARCH64_LIBRARIES),-L$(folder) -Wl$(comma)-rpath-link=$(folder))' \
		LIBRARY_CFLAGS= CHECK_CFLAGS= CHECK_LIBS='-lcheck_pic -lsubunit' \
		all $(AARCH64_UNIT:%=$(AARCH64)/build/test/test_%)
comma = ,

check-aarch64: aarch64 ## stacks, crashes and call paths on aarch64, in an emulator
	TEST_AARCH64=$(AARCH64) $(PYTEST) test/cases/aarch64_check.py $(PYTEST_FLAGS)
