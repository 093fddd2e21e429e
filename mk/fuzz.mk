# libFuzzer on the readers of hosts' files and of logs.

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= host state log

$(BUILD)/fuzz-%: test/fuzz/target.c $(UNIT_SUPPORT_ARCHIVE) $(TOOL_ARCHIVE) $(GUEST_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_CFLAGS) -fsanitize=fuzzer -Itest/unit -DTARGET=damage_$* $< \
		$(UNIT_LIBS) -o $@

.PHONY: fuzz
fuzz: ## fuzz the readers for FUZZ_SECONDS each (needs clang and its runtime)
	@$(MAKE) $(FUZZ_TARGETS:%=$(BUILD)/fuzz/fuzz-%) BUILD=$(BUILD)/fuzz CC=clang \
		SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g'
	mkdir -p $(addprefix $(BUILD)/fuzz/corpus/,host state log)
	for packed in test/captured/*/*/*/*.record.gz; do \
		zcat $$packed | head -c 512K >$(BUILD)/fuzz/corpus/host/$$(echo $$packed | tr / -); done
	for target in $(FUZZ_TARGETS); do \
		$(shell setarch -R true 2>/dev/null && echo setarch -R) $(BUILD)/fuzz/fuzz-$$target \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -entropic=0 -len_control=0 \
		-artifact_prefix=$(BUILD)/fuzz/$$target- \
		$(BUILD)/fuzz/corpus/$$target $$(ls -d test/fuzz/corpus/$$target 2>/dev/null) || exit; done
