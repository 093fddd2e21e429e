# The preload: the front, a back end for each MPI, and what is generated from the table of calls.

CALL_TABLE := $(sort $(wildcard lib/wrap/table/*.calls))
GENERATED = $(BUILD)/gen/call_list.h $(BUILD)/gen/export_list.h
CALLS_MANUAL = $(BUILD)/gen/calls.man

$(BUILD)/gen/call_list.h: TABLE_OUTPUT = calls
$(BUILD)/gen/export_list.h: TABLE_OUTPUT = exports
$(BUILD)/gen/wrappers.c: TABLE_OUTPUT = wrappers
$(CALLS_MANUAL): TABLE_OUTPUT = manual
$(GENERATED) $(BUILD)/gen/wrappers.c $(CALLS_MANUAL): lib/wrap/table/generate.awk $(CALL_TABLE)
	$(call show,GEN) awk -v output=$(TABLE_OUTPUT) -f $^ >$@
