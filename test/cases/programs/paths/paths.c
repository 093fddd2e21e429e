/* Ranks that come to their collectives by different paths. */
#include "../hangs/scenario.h"

static double global_sum(double mine)
{
    double sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return sum;
}

static double dot(void)
{
    return 2 * global_sum(1);
}

static double norm(void)
{
    return 3 * global_sum(2);
}

static void solve(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        dot();
        norm();
    }
}

static void share(void)
{
    int value = 1;
    if (rank == 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    else
        MPI_Bcast(&(int){ 0 }, 1, MPI_INT, 0, WORLD);
}

static void root_prints_a_norm(void)
{
    share();
    if (rank == 0)
        printf("%g\n", norm()); /* @ root_prints_a_norm */
    solve(4);
    share();
    solve(4);
}

static void root_printed_long_ago(void)
{
    dot();
    if (rank == 0)
        printf("%g\n", norm()); /* @ root_printed_long_ago */
    solve(200);
}

static void root_prints_every_step(void)
{
    for (int step = 0; step < 5; step++) {
        if (rank == 0)
            printf("%g\n", norm()); /* @ root_prints_every_step */
        solve(3);
    }
    MPI_Barrier(WORLD);
}

static void root_prints_before_an_exchange(void)
{
    if (rank == 0)
        printf("%g\n", norm()); /* @ root_prints_before_an_exchange */
    solve(2);
    MPI_Sendrecv_replace(&(int){ 0 }, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         WORLD, MPI_STATUS_IGNORE);
}

static void root_prints_at_the_end(void)
{
    solve(2);
    if (rank == 0)
        printf("%g\n", norm()); /* @ root_prints_at_the_end */
}

static void empty_rank_skips_a_sum(void)
{
    for (int step = 0; step < 6; step++) {
        dot();
        if (rank != 1 || step != 3)
            norm(); /* @ empty_rank_skips_a_sum */
        global_sum(0);
    }
    MPI_Barrier(WORLD);
}

static void converges_sooner(void)
{
    solve(rank == 2 ? 3 : 4); /* @ converges_sooner */
    for (int i = 0; i < 5; i++)
        global_sum(0);
    MPI_Barrier(WORLD);
}

static void converges_later(void)
{
    for (int step = 0; step < 5; step++) {
        solve(rank == 1 && step == 3 ? 3 : 2); /* @ converges_later */
        MPI_Barrier(WORLD);
    }
}

static void manage(void)
{
    for (int step = 0; step < 5; step++) {
        MPI_Bcast(&step, 1, MPI_INT, 0, WORLD);
        global_sum(0);
    }
}

static void work(void)
{
    for (int step = 0; step < 5;) {
        MPI_Bcast(&(int){ 0 }, 1, MPI_INT, 0, WORLD);
        if (rank == 2 && step == 3)
            MPI_Barrier(WORLD); /* @ worker_strays */
        step += global_sum(1) > 0;
    }
}

static void worker_strays(void)
{
    if (rank == 0)
        manage();
    else
        work();
}

static void root_takes_turns(void)
{
    for (int root = 0, value = 0; root < size + 1; root++) {
        if (rank == root % size)
            MPI_Bcast(&root, 1, MPI_INT, rank, WORLD);
        else
            MPI_Bcast(&value, 1, MPI_INT, root % size, WORLD);
    }
    if (rank == 1)
        MPI_Barrier(WORLD); /* @ root_takes_turns */
    dot();
}

static void root_sends_twice_over(void)
{
    for (int round = 0, value = 0; rank == 0 && round < 2; round++) {
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); /* @ root_sends_twice_over */
        MPI_Bcast(&round, 1, MPI_INT, 0, WORLD);
    }
    if (rank != 0) {
        MPI_Bcast(&(int){ 0 }, 1, MPI_INT, 0, WORLD);
        MPI_Bcast(&(int){ 1 }, 1, MPI_INT, 0, WORLD);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(root_prints_a_norm),     SCENARIO(root_printed_long_ago),
        SCENARIO(root_prints_every_step), SCENARIO(root_prints_before_an_exchange),
        SCENARIO(root_prints_at_the_end), SCENARIO(empty_rank_skips_a_sum),
        SCENARIO(converges_sooner),       SCENARIO(converges_later),
        SCENARIO(worker_strays),          SCENARIO(root_takes_turns),
        SCENARIO(root_sends_twice_over),  { 0 },
    };
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
