/* The messages that were sent and not yet received, set against the receives that are posted. MPI
 * may have matched them without our seeing it, so each answer has a likely form and a sure one. */
#ifndef MPIWHY_DIAGNOSE_WAITS_LEDGER_H
#define MPIWHY_DIAGNOSE_WAITS_LEDGER_H

#include "base/arena.h"
#include "diagnose/waits/proof.h"

/* The outstanding messages with one envelope. */
struct message {
    const struct rank *from, *to;
    uint64_t team;
    int32_t tag;
    bool unclear; /* the team and tag are unknown, and so is the count if it is 0 */
    bool guessed; /* a wildcard that is thought to have taken one had others to choose from */
    uint32_t count;
    uint32_t strays; /* of them, those that no posted receive is likely to have taken */
    uint32_t takers; /* receives that could take one */
    uint32_t claims; /* of those, the ones that name the source and tag */
    const struct message *next_stray; /* of the same sender */
};

/* A receive or probe that is under way. */
struct posting {
    const struct state_call *call;
    int32_t source, tag;
    const struct message *match; /* the likely one, or NULL */
    bool surely_open;
};

struct mailbox {
    struct message *messages; /* to this rank, by sender and tag */
    struct posting *postings; /* in the order posted */
    uint32_t message_count, posting_count;
    uint32_t request_posting_count; /* these come first, in the order of the rank's records */
    const struct message *strays_sent;
};

struct ledger {
    struct mailbox *mailboxes; /* by the rank's index */
    bool overflowed;           /* some rank has not counted all its messages */
    struct arena arena;
};

void ledger_open(struct ledger *ledger, const struct job *job);
void ledger_free(struct ledger *ledger);

const struct mailbox *ledger_mailbox(const struct ledger *ledger, const struct rank *rank);

/* The messages from `from` in `to`'s mailbox; with `from` NULL, all of them. */
struct message_span {
    struct message *first, *end;
};
struct message_span ledger_messages(const struct ledger *ledger, const struct rank *from,
                                    const struct rank *to);

/* Leaves out the messages with other tags, where that takes no pass over them. */
struct message_span messages_with_tag(struct message_span span, int32_t tag);

/* NULL if `call`, which is one of the rank's own records, receives nothing. */
const struct posting *mailbox_find_posting(const struct mailbox *mailbox,
                                           const struct state_call *call);

bool call_is_request(const struct state_call *call);
bool call_sends(const struct state_call *call);
bool call_has_envelope(const struct state_call *call, const struct message *message);
bool send_is_synchronous(const struct state_call *send);

/* A message like `send`'s that is tallied as received, and may not be: the MPI_Mrecv or MPI_Imrecv
 * that is under way, or else the probe that holds it. NULL if there is neither. */
const struct state_call *rank_find_claim(const struct rank *to, const struct rank *from,
                                         const struct state_call *send);

/* Whether `rank`'s tallies for `peer` were lost for lack of room. */
bool tally_is_lost(const struct rank *rank, const struct rank *peer);

#endif
