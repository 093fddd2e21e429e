.PHONY: check-hangs
check-hangs: all ## every real hang, and not only one of each kind
	TEST_ALL_HANGS=1 $(PYTEST) test/cases/test_hangs.py $(PYTEST_FLAGS)
