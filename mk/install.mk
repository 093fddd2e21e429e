# The installed tree has the shape of $(BUILD), and can be moved as a whole.

ifdef PREFIX
prefix = $(PREFIX)
endif
ROOT = $(DESTDIR)$(if $(filter ~/%,$(firstword $(prefix))),$(HOME)$(prefix:~%=%),$(prefix))

DATA = $(patsubst share/%,$(BUILD)/share/mpiwhy/%,share/probe.c $(wildcard share/demo/*))
MANUALS = $(patsubst man/%,$(BUILD)/man/%,$(patsubst %.in,%,$(wildcard man/*)))
all: $(BUILD)/lib/mpiwhy/slurm-epilog $(DATA) $(MANUALS) $(BUILD)/mpiwhy.pc

$(BUILD)/lib/mpiwhy/slurm-epilog: share/slurm-epilog
	@mkdir -p $(@D) && cp $< $@
$(BUILD)/share/mpiwhy/%: share/%
	@mkdir -p $(@D) && cp $< $@

# A line @name@ stands for the generated name.man.
MANUAL_PARTS = $(CALLS_MANUAL) $(BUILD)/gen/events.man $(BUILD)/gen/record.man $(BUILD)/gen/causes.man
FILL_IN = sed -e 's/@VERSION@/$(VERSION)/' $(foreach part,$(MANUAL_PARTS), \
	-e '/^@$(basename $(notdir $(part)))@$$/{r $(part)' -e 'd;}') $< >$@
$(BUILD)/man/%: man/%.in $(MANUAL_PARTS) config.mk
	$(call show,GEN) $(FILL_IN)
$(BUILD)/man/%: man/%
	@mkdir -p $(@D) && cp $< $@
$(BUILD)/mpiwhy.pc: share/mpiwhy.pc.in config.mk
	$(call show,GEN) $(FILL_IN)

# Each word is MODE:FILE:PLACE, with the place under the prefix.
BUILT_CODE = bin/mpiwhy lib/libmpiwhy.so lib/mpiwhy/mpiwhy-keeper lib/mpiwhy/mpiwhy-monitor \
	lib/mpiwhy/slurm-epilog \
	$(BACKENDS:%=lib/mpiwhy/backend-%.so)
INSTALLED = \
	$(foreach file,$(BUILT_CODE),755:$(BUILD)/$(file):$(file)) \
	$(foreach file,$(DATA) $(STATIC_FILES),644:$(file):$(file:$(BUILD)/%=%)) \
	$(foreach page,$(MANUALS), \
		644:$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	$(foreach file,README.md CHANGELOG.md LICENSE $(wildcard docs/*.md), \
		644:$(file):share/doc/mpiwhy/$(file)) \
	644:include/mpiwhy.h:include/mpiwhy.h \
	644:$(BUILD)/mpiwhy.pc:lib/pkgconfig/mpiwhy.pc \
	644:share/completion.bash:share/bash-completion/completions/mpiwhy \
	644:share/mpiwhy.conf:share/mpiwhy/mpiwhy.conf \
	644:share/modulefile:share/mpiwhy/modulefiles/mpiwhy
EACH_INSTALLED = printf '%s\n' $(INSTALLED) | while IFS=: read -r mode file place; do
OWN_DIRECTORIES = lib/mpiwhy share/mpiwhy/demo share/mpiwhy/modulefiles share/mpiwhy \
	share/doc/mpiwhy/docs share/doc/mpiwhy

.PHONY: demo install uninstall dist distcheck
demo: all ## run a job that hangs and one that loses data, and show their reports
	@MPICC='$(MPICC_$(firstword $(BACKENDS)))' $(TOOL) demo

install: all ## install under prefix=DIR, and DESTDIR if given
	@$(EACH_INSTALLED) install -D -m $$mode $$file "$(ROOT)/$$place" || exit; done
	@echo "Installed in $(ROOT)"

uninstall: ## remove what install put there
	@$(EACH_INSTALLED) rm -f "$(ROOT)/$$place" || exit; done
	@for directory in $(OWN_DIRECTORIES); do \
		rmdir "$(ROOT)/$$directory" 2>/dev/null || true; done

RELEASE = mpiwhy-$(VERSION)
RELEASED = Makefile configure configure.ac config.mk.in setup.cfg README.md CHANGELOG.md LICENSE .ci \
	.clang-format .clang-tidy docs include lib man mk share test tools

dist: configure ## make a tarball that needs no autoconf
	tar --create --gzip --file $(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --exclude=__pycache__ --exclude=mpiwhy-logs $(RELEASED)

distcheck: dist ## build, install, move and use the tarball, and a clone if this is a repository
	test/distcheck $(RELEASE).tar.gz
