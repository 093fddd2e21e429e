/* Preloaded after mpiwhy, it stands for an MPI library that crashes as it starts. */
int MPI_Init(int *argc, char ***argv)
{
    static int *volatile nowhere;
    (void)argc, (void)argv;
    return *nowhere; /* at: crash */
}
