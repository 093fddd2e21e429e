# Runs autoconf and configure when config.mk is missing or stale, or when MPICC names another MPI.

ifneq ($(filter-out clean distclean help deps,$(or $(MAKECMDGOALS),all)),)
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

configure: configure.ac
	@command -v autoconf >/dev/null || { echo 'autoconf is missing: run "make deps"' >&2; exit 1; }
	autoconf --force

.PHONY: FORCE
FORCE:
