/* What a thread waits for in a call, by its own records alone. */
#ifndef MPIWHY_RENDER_AWAITED_H
#define MPIWHY_RENDER_AWAITED_H

#include "base/strbuf.h"
#include "model/status.h"

enum { AWAITED_KEPT = 3 };

enum awaited_kind { AWAITED_MESSAGE, AWAITED_RECEIVER, AWAITED_COLLECTIVE, AWAITED_OTHER };

struct awaited_item {
    enum awaited_kind kind;
    int32_t peer, tag;
    const struct state_call *call; /* that waits, or that made the request */
    bool request;
};

struct awaited {
    const struct rank *rank;
    struct awaited_item items[AWAITED_KEPT];
    size_t count; /* also of those not kept */
    bool any;     /* one would do */
};

/* Peers are named by their numbers, or by their distance from the rank: in a ring, every rank's
 * wait then reads the same. */
enum peer_naming { PEERS_BY_NUMBER, PEERS_BY_DISTANCE, PEER_NAMINGS };

struct awaited awaited_by(const struct rank *rank, const struct rank_thread *thread);

/* Equal for waits that read the same. */
uint64_t awaited_key(const struct awaited *awaited, enum peer_naming naming);

/* "waiting for rank 2 with tag 6", "sending to the next rank with tag 0"; nothing if count is 0. */
void awaited_format(const struct awaited *awaited, enum peer_naming naming, struct strbuf *out);

#endif
