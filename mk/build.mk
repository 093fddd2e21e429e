# The flags, the sources and the tool. Every other file in mk/ is included from here.

include mk/configure.mk

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition $(if $(WERROR),-Werror)
SANITIZE_FLAGS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DMPIWHY_VERSION='"$(VERSION)"' \
	-Ilib -Itools -Iinclude -I$(BUILD)/gen $(LIBRARY_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = $(SOURCE_FLAGS) $(WARNINGS) -pthread $(SANITIZE_FLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS)
GUEST_CFLAGS = -fPIC -fvisibility=hidden

# In a recipe, $(call show,CC) before a command prints one short line in its place.
show = @mkdir -p $(@D); $(if $(V),set -x;,printf '  %-4s %s\n' $(1) $@;)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SHARED_SOURCES := $(wildcard lib/options/*.c lib/format/*.c)
GUEST_SOURCES := $(filter-out lib/front/% lib/wrap/% lib/portable/% lib/static/%, \
	$(wildcard lib/*/*.c lib/*/*/*.c))
TOOL_SOURCES := $(filter-out %/main.c,$(wildcard tools/*/*.c tools/*/*/*.c))
GUEST_OBJECTS := $(call objects,$(GUEST_SOURCES))
TOOL_OBJECTS := $(call objects,$(TOOL_SOURCES) $(SHARED_SOURCES))
GUEST_LIBS = -ldl -lrt -lm
TOOL_LIBS = $(DW_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) -ldl -lm
GUEST_ARCHIVE = $(BUILD)/obj/guest.a
TOOL_ARCHIVE = $(BUILD)/obj/tools.a
TOOL = $(BUILD)/bin/mpiwhy
KEEPER = $(BUILD)/lib/mpiwhy/mpiwhy-keeper
MONITOR = $(BUILD)/lib/mpiwhy/mpiwhy-monitor

# First, because it names the $(GENERATED) headers that every object waits for.
include mk/preload.mk

.PHONY: all clean distclean help
all: $(TOOL) $(KEEPER) $(MONITOR) ## build the tool and the library

$(BUILD)/obj/lib/%.o: lib/%.c config.mk | $(GENERATED)
	$(call show,CC) $(CC) $(ALL_CFLAGS) $(GUEST_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.c config.mk | $(GENERATED)
	$(call show,CC) $(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(GUEST_ARCHIVE): $(GUEST_OBJECTS)
$(TOOL_ARCHIVE): $(TOOL_OBJECTS)
$(BUILD)/obj/%.a:
	$(call show,AR) rm -f $@ && $(AR) qcs $@ $^

$(TOOL): $(call objects,tools/cli/main.c) $(TOOL_ARCHIVE)
$(TOOL): private TOOL_LIBS += $(ARCHIVE_LIBS)
$(MONITOR): $(call objects,tools/monitor/main.c) $(TOOL_ARCHIVE)
$(TOOL) $(MONITOR):
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) $^ $(TOOL_LIBS) -o $@

# It runs on every host of a job, so it needs as little as can be.
$(KEEPER): $(call objects,tools/keeper/main.c) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) $^ $(ZLIB_LIBS) -o $@

clean: ## remove what was built
	rm -rf $(BUILD)

distclean: clean ## also remove what configure wrote
	rm -rf config.mk config.log config.status autom4te.cache configure~

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile mk/*.mk | expand -t 18

include mk/portable.mk mk/check.mk mk/aarch64.mk mk/bench.mk mk/fuzz.mk mk/install.mk mk/lint.mk
-include $(shell find $(BUILD) -name '*.d' -type f 2>/dev/null)
