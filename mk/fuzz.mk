# libFuzzer on the readers of hosts' files and of logs.

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= host state log

$(BUILD)/fuzz-%: test/fuzz/target.c $(UNIT_SUPPORT_ARCHIVE) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -Itest/unit -DTARGET=damage_$* $^ \
		$(CHECK_LIBS) $(TOOL_LIBS) -o $@

.PHONY: fuzz
fuzz: ## fuzz the readers for FUZZ_SECONDS each (needs clang and its runtime)
	@$(MAKE) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzz-%) BUILD=$(BUILD)/fuzz CC=clang \
		SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g'
	for target in $(FUZZ_TARGETS); do mkdir -p $(BUILD)/fuzz/corpus/$$target && \
		$(shell setarch -R true 2>/dev/null && echo setarch -R) $(BUILD)/fuzz/fuzz-$$target \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic=0 -len_control=0 \
		-artifact_prefix=$(BUILD)/fuzz/$$target- \
		$(BUILD)/fuzz/corpus/$$target \
		$$([ $$target = host ] && echo test/captured/version-2 || echo test/fuzz/corpus/$$target) || exit; done
