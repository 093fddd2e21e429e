# What the default MPI-IO checks cost, under each implementation in Open MPI.

BENCH_IO_FOLDER ?= /dev/shm

$(BUILD)/bench/io: test/bench/io.c
	$(if $(MPICC_openmpi),,$(error the benchmarks need Open MPI))
	$(call show,CC) $(MPICC_openmpi) $(ALL_CFLAGS) $< -ldl -o $@

.PHONY: bench bench-io
bench: bench-io

bench-io: $(LIBRARY) $(BACKEND_LIBRARIES)

bench-io: $(BUILD)/bench/io ## what checking a write costs, in BENCH_IO_FOLDER
	@$(in_scratch) for choice in OMPIO:ompio ROMIO:^ompio; do echo "$${choice%:*}"; \
		OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout 300 $(BENCH_MPIRUN) -np 1 \
		--mca io "$${choice#*:}" -x LD_PRELOAD=$(BENCH_PRELOAD) ../io $(BENCH_IO_FOLDER) || exit 1; done
