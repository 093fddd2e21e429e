# The recorder for a program's own link, as `mpiwhy lib --static` names it:
#
#   static.o      the objects of the front and of all back ends. Each export X is renamed __wrap_X,
#                 dlsym and its kin become those of lib/static/loader.c, and all else is local.
#   static.flags  --wrap for each export
#   static.list   what the program exports for <mpiwhy.h> and the preload
#   static.ld     keeps each known library's code together, and exports our write() and the like to
#                 the program's shared libraries

STATIC = $(BUILD)/obj/static
STATIC_FILES = $(addprefix $(BUILD)/lib/mpiwhy/static.,o flags ld list)
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
GATHER = $(CC) -r -nostdlib -Wl,--force-group-allocation
ifeq ($(SANITIZE),)
all: $(STATIC_FILES)
endif

# Every family's back end has the same names.
define static_family
$$(STATIC)/$(1).o: $$(BUILD)/obj/$(1)/wrappers.o $$(WRAP_SOURCES:lib/wrap/%.c=$$(BUILD)/obj/$(1)/%.o)
	$$(call show,LINK) $$(GATHER) $$^ -o $$@ && $$(OBJCOPY) --strip-debug \
		--redefine-sym mpiwhy_backend_open=backend_open_$(1) -G backend_open_$(1) $$@
endef
$(foreach family,$(BACKENDS),$(eval $(call static_family,$(family))))

$(STATIC)/recorder.o: $(BACKENDS:%=$(STATIC)/%.o) $(call objects,$(wildcard lib/front/*.c)) \
		$(GUEST_OBJECTS)
	$(call show,LINK) $(GATHER) -Wl,-S $^ -o $@

# Any text in the code that looks like a symbol of MPI or of a run-time may be one that it asks for.
ASKED_FOR = ^(PMPI_|MPIR_|ompi_|_IO_|__cxa_|_ZNKSt|_gfortran_|__abort_)[A-Za-z0-9_]+$$
$(STATIC)/names: $(LIBRARY) $(STATIC)/recorder.o lib/format/libraries.c tools/load/symbols/owner.c
	$(call show,GEN) { { nm -D --defined-only $(LIBRARY) | awk '{ print "export", $$3 }'; \
		strings -a $(STATIC)/recorder.o | grep -E '$(ASKED_FOR)' | sed 's/^/name /'; \
		} | LC_ALL=C sort -u -k2,2 -k1,1; \
		grep -ho '"[^"]*"' $(filter %.c,$^) | tr '" ' '\n\n' | sed -n 's/^lib.*[*o]$$/library &/p'; } >$@

$(STATIC)/renamed $(STATIC)/public $(BUILD)/gen/static_names.h $(filter-out %.o,$(STATIC_FILES)): \
		lib/static/generate.awk $(STATIC)/names
	$(call show,GEN) awk -v output=$(@F) -f $^ >$@

STATIC_FAMILIES = '-DFAMILIES(X)=$(foreach family,$(BACKENDS),X($(family)))'
$(call objects,lib/static/loader.c): GUEST_CFLAGS += $(STATIC_FAMILIES)
tidy/lib/static/loader.c: private CPPFLAGS += $(STATIC_FAMILIES)
$(call objects,lib/static/names.c) tidy/lib/static/names.c: $(BUILD)/gen/static_names.h

$(BUILD)/lib/mpiwhy/static.o: $(STATIC)/recorder.o $(STATIC)/renamed $(STATIC)/public \
		lib/static/gather.ld $(call objects,$(wildcard lib/static/*.c))
	$(call show,LINK) $(OBJCOPY) --redefine-syms=$(STATIC)/renamed $< $(STATIC)/renamed.o && \
		$(GATHER) -Wl,-S -T $(filter %.ld,$^) $(STATIC)/renamed.o $(filter-out $<,$(filter %.o,$^)) \
		-o $@ && $(OBJCOPY) --keep-global-symbols=$(STATIC)/public $@
