/* Holds its MPI inside, as a program linked with libmpi.a does. */
int PMPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int main(int argc, char **argv)
{
    return PMPI_Init(&argc, &argv);
}
