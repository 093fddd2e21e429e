# The preload: the front, a back end for each MPI, and what is generated from the table of calls.

CALL_TABLE := $(sort $(wildcard lib/wrap/table/*.calls))
CALL_HEADERS = $(BUILD)/gen/call_list.h $(BUILD)/gen/export_list.h
GENERATED = $(CALL_HEADERS) $(BUILD)/gen/event_list.h $(BUILD)/gen/state_bounds.h \
	$(BUILD)/gen/cause_rows.h
CALLS_MANUAL = $(BUILD)/gen/calls.man

$(BUILD)/gen/call_list.h: TABLE_OUTPUT = calls
$(BUILD)/gen/export_list.h: TABLE_OUTPUT = exports
$(BUILD)/gen/wrappers.c: TABLE_OUTPUT = wrappers
$(CALLS_MANUAL): TABLE_OUTPUT = manual
$(CALL_HEADERS) $(BUILD)/gen/wrappers.c $(CALLS_MANUAL): lib/wrap/table/generate.awk $(CALL_TABLE)
	$(call show,GEN) awk -v output=$(TABLE_OUTPUT) -f $^ >$@

$(BUILD)/gen/event_list.h $(BUILD)/gen/events.man: lib/format/schema.awk lib/format/events.table
	$(call show,GEN) awk -v output=$(@F) -f $^ >$@
$(BUILD)/gen/state_bounds.h $(BUILD)/gen/record.man: lib/format/schema.awk $(wildcard lib/format/state*.h)
	$(call show,GEN) awk -v output=$(@F) -f $^ >$@
$(BUILD)/gen/cause_rows.h $(BUILD)/gen/causes.man: $(addprefix tools/diagnose/causes/causes.,awk table)
	$(call show,GEN) awk -v output=$(@F) -f $^ >$@

LIBRARY = $(BUILD)/lib/libmpiwhy.so
BACKEND_LIBRARIES = $(BACKENDS:%=$(BUILD)/lib/mpiwhy/backend-%.so)
WRAP_SOURCES := $(wildcard lib/wrap/*.c)

.PHONY: all
all: $(LIBRARY) $(BACKEND_LIBRARIES)

# The front's exports must be tail calls whatever CFLAGS says.
$(BUILD)/obj/lib/front/exports.o: GUEST_CFLAGS += -O2 -g0 -fomit-frame-pointer -fno-stack-protector
# So must the calls of the program's signal handlers and threads.
$(BUILD)/obj/lib/front/actions.o $(BUILD)/obj/lib/front/threads.o: GUEST_CFLAGS += -O2

# And throws, and small allocations.
$(BUILD)/obj/lib/front/throws.o $(BUILD)/obj/lib/front/allocations.o: GUEST_CFLAGS += -O2

# Binding a symbol late takes more room than a program's alternate signal stack may have.
$(LIBRARY): $(call objects,$(wildcard lib/front/*.c lib/options/*.c) \
		lib/format/libraries.c lib/format/textbuf.c) lib/front/libmpiwhy.map
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) -shared -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete \
		-Wl,--version-script=$(filter %.map,$^) $(filter-out %.map,$^) -ldl -o $@

# -fexceptions closes a wrapper's frame when an error handler throws through it. MPI is not
# linked: the front finds it.
define backend_rules
COMPILE_$(1) = $$(CC) $$(ALL_CFLAGS) $$(GUEST_CFLAGS) $$(MPI_CFLAGS_$(1)) -fexceptions -MMD -MP -c

$$(BUILD)/obj/$(1)/%.o: lib/wrap/%.c config.mk | $$(GENERATED)
	$$(call show,CC) $$(COMPILE_$(1)) $$< -o $$@

$$(BUILD)/obj/$(1)/wrappers.o: $$(BUILD)/gen/wrappers.c config.mk | $$(GENERATED)
	$$(call show,CC) $$(COMPILE_$(1)) -g1 $$< -o $$@

$$(BUILD)/lib/mpiwhy/backend-$(1).so: $$(BUILD)/obj/$(1)/wrappers.o \
		$$(WRAP_SOURCES:lib/wrap/%.c=$$(BUILD)/obj/$(1)/%.o) $$(GUEST_OBJECTS)
	$$(call show,LINK) $$(CC) $$(ALL_LDFLAGS) -shared -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete \
		$$^ $$(GUEST_LIBS) -o $$@
endef
$(foreach family,$(BACKENDS),$(eval $(call backend_rules,$(family))))
