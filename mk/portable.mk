# What runs beside a rank must load in a container with glibc 2.17, whatever glibc built it.
#
# glibc 2.34 moved three libraries into libc, and gave their functions new versions. We link against
# empty likenesses of the three, so as to ask for each function where it was and as it was.
# test_portable.py fails on any other symbol that is too new.

BUILD_LIBC := $(shell $(CC) $(CFLAGS) $(LDFLAGS) -print-file-name=libc.so.6 2>/dev/null)
HAS_MOVED := $(shell grep -l GLIBC_2.34 $(BUILD_LIBC) </dev/null 2>/dev/null)
MOVED_LIBRARIES = $(addprefix $(BUILD)/obj/portable/,libdl.so.2 libpthread.so.0 librt.so.1)

$(BUILD)/obj/portable/libdl.so.2: NAMES = ^dl
$(BUILD)/obj/portable/libpthread.so.0: NAMES = ^(_*pthread|sem)_
$(BUILD)/obj/portable/librt.so.1: NAMES = ^(timer|shm)_
LIST_MOVED = objdump -T $(BUILD_LIBC) | awk -v names='$(NAMES)' -f $<
$(MOVED_LIBRARIES): lib/portable/moved.awk config.mk
	$(call show,GEN) $(LIST_MOVED) output=versions >$@.map && $(LIST_MOVED) | \
		$(CC) -shared -fPIC -nostdlib -w -Wl,-soname,$(@F),--version-script=$@.map -x c - -o $@

ifeq ($(SANITIZE),)
$(LIBRARY) $(BACKEND_LIBRARIES) $(KEEPER): $(call objects,lib/portable/newer_functions.c) \
	$(if $(HAS_MOVED),$(MOVED_LIBRARIES))
endif

.PHONY: check-containers
check-containers: all ## jobs under Apptainer, with glibc 2.17 from SYSROOT=DIR and MPI_HOME=DIR
	$(if $(and $(SYSROOT),$(MPI_HOME)),,$(error give SYSROOT and MPI_HOME: see docs/containers.md))
	TEST_SYSROOT=$(abspath $(SYSROOT)) TEST_OLD_MPI=$(abspath $(MPI_HOME)) \
		$(PYTEST) test/cases/containers_check.py $(PYTEST_FLAGS)

include mk/static.mk
