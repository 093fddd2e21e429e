# What the default MPI-IO checks cost, under each implementation in Open MPI.

BENCH_IO_FOLDER ?= /dev/shm

$(BUILD)/bench/io: test/bench/io.c
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CC) $(MPICC_openmpi) $(ALL_CFLAGS) $< -ldl -o $@

.PHONY: bench bench-io
bench: bench-io

bench-io: $(LIBRARY) $(BACKEND_LIBRARIES) $(BUILD)/bench/io ## the cost of checking writes, in BENCH_IO_FOLDER=/dev/shm
	@rm -rf $(BENCH)/writes && mkdir $(BENCH)/writes && cd $(BENCH)/writes && \
		for choice in OMPIO:ompio ROMIO:^ompio; do echo "$${choice%:*}"; \
		$(subst -np 2,-np 1,$(BENCH_MPIRUN)) --mca io "$${choice#*:}" \
			-x LD_PRELOAD=$(BENCH_PRELOAD) ../io $(BENCH_IO_FOLDER) || exit 1; done
