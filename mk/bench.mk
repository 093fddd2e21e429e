# Benchmarks of the preload, on Open MPI with a core for each of two ranks. PEER=LIBRARY measures
# another preload in the same way.

BENCH = $(BUILD)/bench
BENCH_PRELOAD = $(abspath $(or $(PEER),$(LIBRARY)))
BENCH_MPIRUN = OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
	timeout 900 $(subst mpicc,mpirun,$(MPICC_openmpi)) -np 2 --bind-to hwthread --use-hwthread-cpus

$(BENCH)/hot_path $(BENCH)/footprint: $(BENCH)/%: test/bench/%.c
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CC) $(MPICC_openmpi) $(ALL_CFLAGS) $< -Wl,--no-as-needed -lmpi_mpifh -ldl -o $@

$(BENCH)/fortran-copy.so: $(BENCH)/hot_path
	@cp "$$(ldd $< | awk '/libmpi_mpifh/ { print $$3 }')" $@

.PHONY: bench bench-calls
bench: bench-calls ## run all benchmarks

bench-calls: $(LIBRARY) $(BACKEND_LIBRARIES) $(BENCH)/hot_path $(BENCH)/fortran-copy.so ## the cost of a call; ONLY=WORD picks rows
	@rm -rf $(BENCH)/calls && mkdir $(BENCH)/calls && cd $(BENCH)/calls && \
		$(BENCH_MPIRUN) -x LD_PRELOAD=$(BENCH_PRELOAD) ../hot_path ../fortran-copy.so $(ONLY)
