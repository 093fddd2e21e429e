# Benchmarks. Those of the preload run on Open MPI with a processor for each of two ranks.
# With PEER=LIBRARY, those that whole_job.py runs measure another preload in turn with ours.

BENCH = $(BUILD)/bench
BENCH_PRELOAD = $(abspath $(LIBRARY))
BENCH_MPIRUN = $(subst mpicc,mpirun,$(MPICC_openmpi))
WHOLE_JOB = MPIRUN=$(BENCH_MPIRUN) $(PYTHON) $(abspath test/bench/whole_job.py) \
	$(BENCH_PRELOAD)$(if $(PEER),:$(abspath $(PEER)))
# Peers leave their profiles where they run.
in_scratch = rm -rf $(BENCH)/scratch && mkdir -p $(BENCH)/scratch && cd $(BENCH)/scratch &&
PAIRS ?= 5

$(BENCH)/calls: BENCH_LIBS = -Wl,--no-as-needed -lmpi_mpifh -ldl
$(BENCH)/calls: $(wildcard test/bench/calls/*.[ch])
$(BENCH)/footprint: test/bench/footprint.c
$(BENCH)/calls $(BENCH)/footprint:
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CC) $(MPICC_openmpi) $(ALL_CFLAGS) $(filter %.c,$^) $(BENCH_LIBS) -o $@

$(BENCH)/fortran-copy.so: $(BENCH)/calls
	@cp "$$(ldd $< | awk '/libmpi_mpifh/ { print $$3 }')" $@

.PHONY: bench bench-calls bench-python bench-footprint bench-application
bench: bench-calls bench-python bench-footprint ## run all benchmarks
bench-calls bench-python bench-footprint bench-application: $(LIBRARY) $(BACKEND_LIBRARIES) $(KEEPER)

bench-calls: $(BENCH)/fortran-copy.so ## what a call costs; ONLY=PATTERN picks rows
	@$(in_scratch) $(WHOLE_JOB) calls $(PAIRS) ../calls ../fortran-copy.so \
		$(if $(ONLY),'$(value ONLY)')

bench-python: ## the same through mpi4py
	@$(in_scratch) $(WHOLE_JOB) rows $(PAIRS) $(PYTHON) $(abspath test/bench/calls/python.py)

bench-footprint: $(BENCH)/footprint ## what a rank costs in start-up, memory and files
	@$(in_scratch) $(WHOLE_JOB) footprint ../footprint

bench-application: ## what a whole run of APP='COMMAND' costs, in the folder APP_DIR
	$(if $(APP),,$(error give a command, as in "make bench-application APP='lmp -in in.melt'"))
	@cd $(or $(APP_DIR),.) && $(WHOLE_JOB) application $(PAIRS) $(APP)

$(BENCH)/throws: test/bench/throws.cc
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CXX) $(subst mpicc,mpicxx,$(MPICC_openmpi)) -O2 -g $< -ldl -o $@

.PHONY: bench-throws
bench: bench-throws
bench-throws: $(BENCH)/throws $(LIBRARY) $(BACKEND_LIBRARIES) $(KEEPER) ## what a C++ throw costs
	@$(in_scratch) OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 300 \
		$(BENCH_MPIRUN) -np 1 -x LD_PRELOAD=$(BENCH_PRELOAD) ../throws

# What the default MPI-IO checks cost, under each implementation in Open MPI.

BENCH_IO_FOLDER ?= /dev/shm

$(BENCH)/io $(BENCH)/ordinary: $(BENCH)/%: test/bench/%.c
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CC) $(MPICC_openmpi) $(ALL_CFLAGS) $< -ldl -o $@

.PHONY: bench-io
bench: bench-io

bench-io: $(LIBRARY) $(BACKEND_LIBRARIES) $(KEEPER)

bench-io: $(BUILD)/bench/io ## what checking a write costs, in BENCH_IO_FOLDER
	@$(in_scratch) for choice in OMPIO:ompio ROMIO:^ompio; do echo "$${choice%:*}"; \
		OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 300 $(BENCH_MPIRUN) -np 1 \
		--mca io "$${choice#*:}" -x LD_PRELOAD=$(BENCH_PRELOAD) ../io $(BENCH_IO_FOLDER) || exit 1; done

.PHONY: bench-ordinary
bench: bench-ordinary
bench-ordinary: $(BENCH)/ordinary $(LIBRARY) $(BACKEND_LIBRARIES) $(KEEPER) ## the same for write and stdio
	@$(in_scratch) OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 300 \
		$(BENCH_MPIRUN) -np 2 --oversubscribe -x LD_PRELOAD=$(BENCH_PRELOAD) ../ordinary $(BENCH_IO_FOLDER)

# Large jobs, for timing merge and for tests of its reports.
GENERATOR = $(BUILD)/bench/generate

# It looks its own addresses up, so it needs debug information and must load at its bias.
$(BUILD)/obj/test/bench/merge/%.o: ALL_CFLAGS += -g -fPIE
$(GENERATOR): $(call objects,$(wildcard test/bench/merge/*.c)) $(GUEST_ARCHIVE) $(TOOL_ARCHIVE)
	$(call show,LINK) $(CC) $(ALL_LDFLAGS) -pie -Wl,-z,now $^ $(GUEST_LIBS) $(ZLIB_LIBS) -o $@

.PHONY: bench-merge
bench: bench-merge
bench-merge: $(TOOL) $(GENERATOR) ## time merge on 131,072 ranks; MERGE_FLAGS=--help tells more
	$(PYTHON) test/bench/merge/run.py --build $(BUILD) $(MERGE_FLAGS)

check-cases check-mpi: $(GENERATOR)

.PHONY: bench-jobs
bench: bench-jobs
bench-jobs: all ## time jobs and clean on 10,000 jobs; JOBS_FLAGS=--help tells more
	TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) test/bench/many_jobs.py $(JOBS_FLAGS)
