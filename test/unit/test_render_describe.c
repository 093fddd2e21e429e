#include "support/builder.h"
#include "unit.h"

#include "format/names.h"
#include "model/describe.h"

static struct builder *b;

static void set_up(void)
{
    b = builder_create(4);
}

static void tear_down(void)
{
    builder_destroy(b);
}

static const struct rank *first_rank(void)
{
    return &builder_job(b)->worlds.items[0]->ranks[0];
}

static const struct {
    struct state_call call;
    const char *type, *words;
} calls[] = {
    { { .call = CALL_Recv, .count = 8, .bytes = 32, .peer = 2, .tag = 6 },
      "MPI_INT",
      "MPI_Recv(8 x MPI_INT from rank 2, tag 6)" },
    { { .call = CALL_Probe, .peer = PEER_ANY, .tag = TAG_ANY },
      NULL,
      "MPI_Probe(from any rank, any tag)" },
    { { .call = CALL_Send, .count = 2, .bytes = 48, .type = TYPE_DERIVED, .peer = PEER_NONE },
      NULL,
      "MPI_Send(2 x derived type = 48 bytes to MPI_PROC_NULL, tag 0)" },
    { { .call = CALL_Sendrecv, .peer = 1, .tag = 2, .receive = { 3, 4 } },
      "MPI_INT",
      "MPI_Sendrecv(0 x MPI_INT to rank 1, tag 2 and from rank 3, tag 4)" },
    { { .call = CALL_Reduce, .count = 1, .bytes = 8, .op = OP_FIRST_NAMED, .peer = 3 },
      "MPI_DOUBLE",
      "MPI_Reduce(1 x MPI_DOUBLE, MPI_SUM, root 3)" },
    { { .call = CALL_Bcast, .count = UINT32_MAX, .bytes = 5000000000, .peer = PEER_ROOT },
      "MPI_CHAR",
      "MPI_Bcast(5,000,000,000 bytes, root MPI_ROOT)" },
    { { .call = CALL_Barrier, .peer = PEER_NONE }, NULL, "MPI_Barrier" },
    { { .call = CALL_Waitall, .count = 3 }, NULL, "MPI_Waitall(3 requests)" },
    { { .call = CALL_Win_lock, .peer = 1, .flags = STATE_CALL_EXCLUSIVE },
      NULL,
      "MPI_Win_lock(exclusive, target rank 1)" },
};

START_TEST(calls_read_as_in_the_source)
{
    struct state_call call = calls[_i].call;
    if (calls[_i].type)
        call.type = type_code(calls[_i].type);
    ck_assert_str_eq(describe_call(first_rank(), &call), calls[_i].words);
}
END_TEST

static const struct {
    struct state_team team;
    const char *words;
} teams[] = {
    { { .made_by = CALL_Comm_split }, "the communicator from MPI_Comm_split at main.c:12" },
    { { .made_by = CALL_Comm_dup, .name = "halo" }, "halo" },
    { { .kind = STATE_TEAM_FILE, .name = "out.dat" }, "file out.dat" },
    { { .kind = STATE_TEAM_WINDOW, .made_by = CALL_Win_create },
      "the window from MPI_Win_create at main.c:12" },
    { { .made_by = CALL_Allreduce_init, .parent = BUILDER_WORLD }, "MPI_COMM_WORLD" },
};

START_TEST(teams_go_by_their_name_or_origin)
{
    struct state_team team = teams[_i].team;
    team.id = 77;
    team.size = 1;
    team.site = builder_site(b, "main", "main.c", 12);
    builder_team(b, 0, team);
    ck_assert_str_eq(describe_team(first_rank(), team.id), teams[_i].words);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, calls_read_as_in_the_source, 0, UNIT_COUNT(calls));
    tcase_add_loop_test(tests, teams_go_by_their_name_or_origin, 0, UNIT_COUNT(teams));
}
