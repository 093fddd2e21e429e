# Large generated jobs, fuzzers and captured folders: all that tests the reading of logs.

GENERATOR = $(BUILD)/bench/generate

# It looks its own addresses up, so it needs debug information and must load at its bias.
$(BUILD)/obj/test/bench/merge/%.o: ALL_CFLAGS += -g -fPIE
$(GENERATOR): $(call objects,$(wildcard test/bench/merge/*.c)) $(GUEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) -pie $^ $(GUEST_LIBS) -o $@

.PHONY: bench bench-merge
bench: bench-merge
check-cases check-mpi: $(GENERATOR)
bench-merge: $(TOOL) $(GENERATOR) ## time merge on 131,072 ranks; MERGE_FLAGS=--help tells more
	$(PYTHON) test/bench/merge/run.py --build $(BUILD) $(MERGE_FLAGS)
