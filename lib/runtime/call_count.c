#include "runtime/call_count.h"

#include "format/calls.h"

static bool tidies_up(uint32_t call)
{
    return call_kind(call) == CALL_KIND_FINALIZE || call == CALL_Abort || call == CALL_Comm_free ||
           call == CALL_Win_free || call == CALL_File_close || call == CALL_Request_free ||
           call == CALL_Cancel;
}

uint64_t call_count_since(uint64_t then)
{
    uint64_t all = call_count_now() - then;
    uint64_t count = all;
    for (uint64_t i = 0; all <= STATE_FIRST_RING && i < all; i++)
        count -= tidies_up(recorder.state->rings[(then + i) % STATE_FIRST_RING].call);
    return count;
}
