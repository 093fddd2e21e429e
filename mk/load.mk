# Large generated jobs, fuzzers and captured folders: all that tests the reading of logs.

GENERATOR = $(BUILD)/bench/generate

# It looks its own addresses up, so it needs debug information and must load at its bias.
$(BUILD)/obj/test/bench/merge/%.o: ALL_CFLAGS += -g -fPIE
$(GENERATOR): $(call objects,$(wildcard test/bench/merge/*.c)) $(GUEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) -pie -Wl,-z,now $^ $(GUEST_LIBS) -o $@

.PHONY: bench bench-merge
bench: bench-merge
check-cases check-mpi: $(GENERATOR)
bench-merge: $(TOOL) $(GENERATOR) ## time merge on 131,072 ranks; MERGE_FLAGS=--help tells more
	$(PYTHON) test/bench/merge/run.py --build $(BUILD) $(MERGE_FLAGS)

FUZZ_SECONDS ?= 60
FUZZ_TARGETS = state log

$(BUILD)/fuzz-%: test/fuzz/target.c $(UNIT_SUPPORT_ARCHIVE) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -Itest/unit -DTARGET=damage_$* $^ \
		$(CHECK_LIBS) $(TOOL_LIBS) -o $@

.PHONY: fuzz
fuzz: ## fuzz the state and log readers for FUZZ_SECONDS each (needs clang and its runtime)
	@$(MAKE) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzz-%) BUILD=$(BUILD)/fuzz CC=clang \
		SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g'
	for target in $(FUZZ_TARGETS); do mkdir -p $(BUILD)/fuzz/corpus/$$target && \
		$(shell setarch -R true 2>/dev/null && echo setarch -R) $(BUILD)/fuzz/fuzz-$$target \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic=0 -len_control=0 \
		-artifact_prefix=$(BUILD)/fuzz/$$target- \
		$(BUILD)/fuzz/corpus/$$target test/fuzz/corpus/$$target || exit; done

.PHONY: capture
capture: all ## keep the logs of a few real jobs in test/captured, for a new format version
	$(PYTEST) test/cases/capture.py $(PYTEST_FLAGS)
