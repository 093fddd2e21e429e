# `make help` lists the targets. BUILD=DIR builds elsewhere, WERROR=1 makes warnings errors,
# SANITIZE=LIST adds sanitizers, V=1 shows the commands.
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# Nothing can be configured before its packages are there, so other goals get a make of their own.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
LATER_GOALS = $(filter-out deps,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
deps: ## install the packages that the goals after it need, as in `make deps check`
	@mk/deps $(LATER_GOALS)
	@$(if $(LATER_GOALS),$(MAKE) $(LATER_GOALS))
$(LATER_GOALS): deps ; @:
else
include mk/build.mk
endif
