$(call objects,test/unit/support/unoptimised.c): ALL_CFLAGS += -O0

.PHONY: check-pythons
check-pythons: all ## read the stacks of each interpreter in PYTHONS="PATH..."
	$(if $(PYTHONS),,$(error name them, as in 'make check-pythons PYTHONS="python3.9 python3.13"'))
	TEST_PYTHONS='$(PYTHONS)' $(PYTEST) test/cases/test_stack.py -k interpreter
