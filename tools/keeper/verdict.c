#include "keeper/verdict.h"

#include "base/clock.h"
#include "base/file.h"
#include "format/status.h"
#include "launch/marks.h"
#include "options/options.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* No hang is certain sooner. */
enum { SUSPICIOUS_TICKS = 2000 / STATE_TICK_MS };

static const double FORWARDING_SECONDS = 0.05; /* for the launcher to pass the verdict on */
static const double YIELDING_SECONDS = 0.3;    /* for the host that failed first to end first */
static const double PRINTING_SECONDS = 0.5;
static const double CLAIM_SECONDS = 0.1, KILL_MARK_SECONDS = 1; /* between looks at the folder */
static const double RANK_GRACE_SECONDS = 2;

struct round {
    struct verdict *verdict;
    const kept_ranks *ranks;
    const char *folder;
    const struct link_settings *settings;
    double now;
};

void verdict_keep_unstored(struct verdict *verdict, struct pack *pack)
{
    if (!pack) {
        close(verdict->unstored);
        verdict->unstored = -1;
        return;
    }
    if (verdict->unstored < 0) {
        verdict->unstored = memfd_create("record", MFD_CLOEXEC);
        verdict->unstored_lock = file_lock_take(verdict->unstored);
    }
    pack_seal(pack, pack->bytes.count, verdict->unstored_lock);
    if (write_whole(verdict->unstored, pack->bytes.items, pack->bytes.count, 0) != 0 ||
        ftruncate(verdict->unstored, (off_t)pack->bytes.count) != 0)
        verdict_keep_unstored(verdict, NULL);
}

static bool may_report(const struct round *round)
{
    return round->settings->report == REPORT_AUTO ||
           (round->settings->report == REPORT_UNSTORED && round->verdict->unstored >= 0);
}

static struct order make_order(const struct round *round, int task)
{
    const struct verdict *verdict = round->verdict;
    struct order order = {
        .task = task,
        .unstored = verdict->unstored,
        .kill = round->settings->kill,
        .timeout_ms = round->settings->timeout_ms,
        .first_rank = INT_MAX,
        .is_spawned = round->ranks->items[0].in_memory->header.flags & STATE_SPAWNED,
        .is_mute = !may_report(round),
        .has_reported_hang = verdict->has_reported_hang,
        .hang_stands = verdict->hang_stands,
    };

    snprintf(order.folder, sizeof order.folder, "%s", round->folder);
    memcpy(order.config, round->ranks->items[0].link->config, sizeof order.config - 1);
    FOR_EACH_KEPT (rank, round->ranks)
        order.first_rank = rank->number < order.first_rank ? rank->number : order.first_rank;
    return order;
}

static bool seems_stuck(const struct kept_rank *rank)
{
    const struct state *record = kept_rank_record(rank);
    if (!record || record->end.how == STATE_END_FINALIZED)
        return false;
    const struct state_watch *watch = &record->watch;
    if (rank->is_silent || (watch->flags & (STATE_WATCH_STALLED | STATE_WATCH_NAN_LOOP)))
        return true;

    bool waits = false;
    for (uint32_t thread = 0; thread < state_count(record, SECTION_threads); thread++)
        waits |= state_thread_status(record, thread) != STATUS_OUTSIDE;
    /* A large job takes long to start, and no hang in MPI_Init is certain. */
    return waits && record->summary.stage != STATE_INITIALIZING &&
           (watch->flags & STATE_WATCH_QUIET) &&
           watch->tick - watch->progress_tick >= SUSPICIOUS_TICKS;
}

static bool is_time_to_ask_folder(const struct round *round, double interval)
{
    bool is_time = round->now - round->verdict->asked_folder_at >= interval;
    if (is_time)
        round->verdict->asked_folder_at = round->now;
    return is_time;
}

static void follow(const struct round *round)
{
    struct verdict *verdict = round->verdict;
    bool may_kill = round->settings->kill != KILL_NEVER, is_suspicious = false;

    FOR_EACH_KEPT (rank, round->ranks)
        is_suspicious = is_suspicious || seems_stuck(rank);
    is_suspicious &= may_kill || may_report(round);
    if (is_suspicious && !verdict->is_suspicious && !verdict->monitor.pid) {
        struct order order = make_order(round, ORDER_FOLLOW);
        if (order.first_rank == 0 && !order.is_spawned)
            monitor_process_start(&verdict->monitor, &order);
        verdict->is_suspicious = true;
    }
    if (!is_suspicious) {
        monitor_process_dismiss(&verdict->monitor);
        verdict->is_suspicious = false;
    }

    int status = monitor_process_attend(&verdict->monitor, round->ranks);
    verdict->has_reported_hang |= verdict->monitor.has_spoken;
    verdict->hang_stands = is_suspicious && verdict->monitor.has_spoken;
    /* A launcher need not end the other ranks when some have gone: srun does not. */
    if (status == ORDER_END_THE_JOB ||
        (may_kill && is_suspicious && is_time_to_ask_folder(round, KILL_MARK_SECONDS) &&
         mark_is_set(round->folder, MARK_KILL))) {
        verdict->must_end = true;
        verdict->stage = VERDICT_PRINTING;
        verdict->release_at = round->now + PRINTING_SECONDS;
    }
}

/* Returns whether any rank is held. */
static bool hold_failing_ranks(const struct round *round)
{
    bool holds = false;

    FOR_EACH_KEPT (rank, round->ranks) {
        const struct state *record = kept_rank_record(rank);
        bool fails = record && ((record->end.flags & STATE_END_LEAVING) ||
                                (rank->link->has_lost_data && kept_rank_is_over(rank)));
        bool is_waiting = rank->asked != atomic_load(&rank->link->served) && !rank->is_gone;

        if (fails && is_waiting && !rank->held_at && round->verdict->stage != VERDICT_GIVEN &&
            may_report(round)) {
            rank->held_at = round->now;
            atomic_store(&rank->link->is_held, true);
        }
        holds |= rank->held_at && !rank->is_gone;
    }
    return holds;
}

/* In the order and at the intervals in which they came, since the first to end decides the job's
 * exit status. Returns whether all are released. */
static bool release_ranks(const struct round *round)
{
    double delay = round->verdict->release_at - round->verdict->held_at;
    bool holds = false;

    FOR_EACH_KEPT (rank, round->ranks) {
        if (rank->held_at && round->now >= rank->held_at + delay) {
            rank->held_at = 0;
            atomic_store(&rank->link->is_held, false);
        }
        holds |= rank->held_at != 0;
    }
    return !holds;
}

static void give(const struct round *round, double seconds)
{
    round->verdict->stage = VERDICT_GIVEN;
    round->verdict->release_at = round->now + seconds;
}

static bool is_overdue(const struct round *round)
{
    return round->now - round->verdict->held_at > ORDER_CONCLUDE_SECONDS;
}

static void claim(const struct round *round)
{
    struct verdict *verdict = round->verdict;

    if (!is_time_to_ask_folder(round, CLAIM_SECONDS))
        return;
    if (mark_is_set(round->folder, MARK_VERDICT) || is_overdue(round)) {
        give(round, round->now > verdict->held_at ? YIELDING_SECONDS : 0);
    } else if (mark_set(round->folder, MARK_JUDGING)) {
        struct order order = make_order(round, ORDER_CONCLUDE);
        monitor_process_start(&verdict->monitor, &order);
        verdict->stage = VERDICT_CONCLUDING;
    }
}

static void conclude(const struct round *round)
{
    struct verdict *verdict = round->verdict;
    int status = monitor_process_attend(&verdict->monitor, round->ranks);

    if (status == ORDER_CONCLUDED) {
        verdict->stage = VERDICT_PRINTING;
        verdict->release_at = round->now + PRINTING_SECONDS;
    } else if (status >= 0) {
        /* Nothing is wrong yet that this host could speak of; a later failure is judged anew. */
        mark_clear(round->folder, MARK_JUDGING);
        verdict->stage = VERDICT_OPEN;
        verdict->release_at = verdict->held_at;
        release_ranks(round);
    } else if (is_overdue(round)) {
        monitor_process_kill(&verdict->monitor);
        give(round, 0);
    }
}

static void await_printing(const struct round *round)
{
    bool is_printed = true;

    FOR_EACH_KEPT (rank, round->ranks)
        is_printed &= rank->link->printed_bytes == rank->link->message_bytes;
    if (!is_printed && round->now < round->verdict->release_at)
        return;
    if (is_printed)
        mark_set(round->folder, MARK_VERDICT);
    give(round, FORWARDING_SECONDS);
}

/* A rank's watchdog does it, with the exit status of `run`. One that is stopped cannot. */
static void end_ranks(const struct round *round)
{
    struct verdict *verdict = round->verdict;

    if (!verdict->ended_at) {
        verdict->ended_at = round->now;
        mark_set(round->folder, MARK_KILL);
    }
    FOR_EACH_KEPT (rank, round->ranks) {
        atomic_store(&rank->link->must_end, true);
        if (!rank->is_gone && round->now - verdict->ended_at > RANK_GRACE_SECONDS)
            kill(rank->pid, SIGKILL);
    }
}

void verdict_attend(struct verdict *verdict, const kept_ranks *ranks, const char *folder)
{
    if (!ranks->count)
        return;
    const struct round *round =
        &(struct round){ verdict, ranks, folder, &ranks->items[0].link->settings, clock_seconds() };

    if (hold_failing_ranks(round) && verdict->stage == VERDICT_OPEN) {
        monitor_process_kill(&verdict->monitor);
        verdict->is_suspicious = false;
        verdict->stage = VERDICT_CLAIMING;
        verdict->held_at = round->now;
        verdict->asked_folder_at = 0;
    }
    if (verdict->stage == VERDICT_CLAIMING)
        claim(round);
    if (verdict->stage == VERDICT_CONCLUDING)
        conclude(round);
    if (verdict->stage == VERDICT_PRINTING)
        await_printing(round);
    if (verdict->stage == VERDICT_OPEN)
        follow(round);
    if (verdict->stage != VERDICT_GIVEN || round->now < verdict->release_at ||
        !release_ranks(round))
        return;
    /* The ranks that outlive a death may wait for ever. */
    if (verdict->must_end)
        end_ranks(round);
    else if (round->settings->kill != KILL_NEVER)
        follow(round);
}

bool verdict_is_pending(const struct verdict *verdict)
{
    if (verdict->stage == VERDICT_GIVEN)
        return clock_seconds() < verdict->release_at + ORDER_CONCLUDE_SECONDS;
    return verdict->stage != VERDICT_OPEN;
}

void verdict_free(struct verdict *verdict)
{
    monitor_process_kill(&verdict->monitor);
    close(verdict->unstored);
}
