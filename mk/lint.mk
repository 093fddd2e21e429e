SOURCE_TREES = lib tools include test share
C_FILES = $(shell find $(wildcard $(SOURCE_TREES)) -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' | sort)
SHELL_FILES = $(shell grep -rlE '^.(!.*[ /](ba)?sh$$| shellcheck shell)' $(SOURCE_TREES) mk .ci)
FILES ?= $(filter %.c,$(C_FILES))
TIDY_FLAGS = $(SOURCE_FLAGS) -Itest/unit -Itest/cases/programs $(CHECK_CFLAGS) -fopenmp \
	$(MPI_CFLAGS_$(firstword $(BACKENDS))) \
	$(shell pkg-config --silence-errors --cflags fuse3) \
	$(shell pkg-config --silence-errors --cflags hdf5-openmpi)

.PHONY: lint format lint-format lint-includes tidy lint-shell lint-python lint-man
lint: lint-format lint-includes lint-shell lint-python lint-man tidy ## run all linters

format: ## lay out the C code
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

# tsort fails on a circle of folders.
INCLUDES = grep -rE '^\#include "[a-z_/]+/' lib tools | sed -E 's,^[a-z]+/([^.]+)[^"]*"([^.]+).*,\1 \2,'
lint-includes:
	@$(INCLUDES) | sed -E 's,/[^/ ]+( |$$),\1,g' | tsort >/dev/null

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python:
	$(PYTHON) -m flake8 $(SOURCE_TREES)

lint-man: $(MANUALS)
	mandoc -Tlint $^

tidy: $(addprefix tidy/,$(FILES)) ## clang-tidy on all C code, or on FILES="..."

tidy/%: % | $(GENERATED)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
