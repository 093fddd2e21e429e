# Uses the cluster that the launch is expected to have made.
library(snow)
cluster <- getMPIcluster()
cat("workers:", length(cluster), "\n")
if (is.null(cluster)) try(makeCluster(1, type = "MPI"))
