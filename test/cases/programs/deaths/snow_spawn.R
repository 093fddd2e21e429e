library(snow)
cluster <- makeCluster(1, type = "MPI")
stopCluster(cluster)
Rmpi::mpi.quit()
