.PHONY: check-kills
check-kills: all ## kill KILLS=200 correct jobs at random moments, and merge each
	$(PYTEST) test/cases/soak_kills.py $(PYTEST_FLAGS)
