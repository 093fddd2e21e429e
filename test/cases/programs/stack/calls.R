# Rscript calls.R SCENARIO. A comment or a string, like "mpi.barrier(0)", is not a call.
library(Rmpi)
scenario <- commandArgs(trailingOnly = TRUE)
rank <- mpi.comm.rank(0)
setwd(tempdir())

unused <- function(peer) mpi.recv(integer(1), 1, source = peer, tag = 5L, comm = 0)

exchange <- function(peer) {
    if (peer < 0) mpi.recv(integer(1), 1, source = peer, tag = 6L, comm = 0)
    print(mpi.recv(integer(1), 1, source = peer,  # line: receive
                   tag = 5L, comm = 0))
}

converge <- function(tolerance) {
    while (tolerance > 0) tolerance <- tolerance + 1
}

check <- function(column) {
    if (rank == 1) stop("no such column: ", column)  # line: stop
}

step <- function(i) {
    if (scenario == "cycle") exchange(1 - rank)  # line: exchange
    if (scenario == "loop" && rank == 1) converge(1e-6)  # line: converge
    if (scenario %in% c("error", "abort")) check("mass\n")  # line: check
    Rmpi::mpi.barrier(comm = 0)  # line: barrier
}

if (scenario == "abort") options(error = quote(mpi.abort(0)))
try(log("caught"))
results <- tryCatch(lapply(1:3, function(i) {  # line: lapply
    step(i)  # line: step
}), warning = identity)
if (scenario == "extra" && rank == 0) mpi.allreduce(2.5, 2, "max", 0)  # line: extra
mpi.barrier(0)  # line: last
mpi.quit()
