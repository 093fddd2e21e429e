# Runs autoconf and configure when config.mk is missing or stale, or when MPICC names another MPI.

ifneq ($(filter-out clean distclean help,$(or $(MAKECMDGOALS),all)),)
include config.mk
endif

ifneq ($(and $(MPICC),$(if $(MAKE_RESTARTS),,first-pass)),)
ifneq ($(MPICC),$(CONFIGURED_MPICC))
config.mk: FORCE
endif
endif

config.mk: config.mk.in configure
	@eval "./configure --quiet $$(./config.status --config 2>/dev/null)" \
		$(if $(MPICC),MPICC='$(MPICC)')
	@touch $@

# A release brings its configure along.
AUTOCONF ?= autoconf
configure: configure.ac
	@if command -v $(AUTOCONF) >/dev/null; then $(AUTOCONF) --force; \
	elif test ! -f $@; then echo 'autoconf is missing: run "make deps"' >&2; exit 1; fi

.PHONY: FORCE
FORCE:
