/* A communicator remembers its size and its rank. */
#include <stdlib.h>

#define MOST_RANKS (1 << 20)
#define MADE_HERE ((uint64_t)1 << 63)

/* The handle holds both numbers, above the bits that tell it from other handles. */
static uint64_t communicator(uint64_t size, uint64_t rank) {
    static uint64_t count;
    return MADE_HERE | (size % MOST_RANKS) << 43 | (rank % MOST_RANKS) << 23 |
           __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) % (1 << 23);
}

static void init_rank(struct call *call) { set_output(call, 1, communicator(argument(call, 2), argument(call, 4))); }

static void init_scalable(struct call *call) {
    set_output(call, 1, communicator(argument(call, 2), argument(call, 3)));
}

static void init_all(struct call *call) {
    uint64_t size = argument(call, 2), *handles = size < MOST_RANKS ? calloc(size + 1, sizeof *handles) : NULL;
    if (!handles) return set_status(call, "ncclInvalidArgument");
    for (uint64_t rank = 0; rank < size; rank++) handles[rank] = communicator(size, rank);
    set_bytes(call, 1, handles, size * sizeof *handles);
    free(handles);
}

/* The fake does not know the other ranks' choices, so a communicator that is made from another has one rank. */
static void get_size(struct call *call) {
    set_output(call, 2, argument(call, 1) & MADE_HERE ? (argument(call, 1) >> 43) % MOST_RANKS : 1);
}

static void get_rank(struct call *call) {
    set_output(call, 2, argument(call, 1) & MADE_HERE ? (argument(call, 1) >> 23) % MOST_RANKS : 0);
}

const struct behaviour fake_behaviours[] = {
    {"ncclCommInitRank", init_rank},
    {"ncclCommInitRankConfig", init_rank},
    {"ncclCommInitRankScalable", init_scalable},
    {"ncclCommInitAll", init_all},
    {"ncclCommCount", get_size},
    {"ncclCommUserRank", get_rank},
    {0},
};
