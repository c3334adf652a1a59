/* Hands out handles, addresses with no memory behind them, and real memory. */
#include "internal.h"

#include <pthread.h>

/* Linux gives a process no address this high unless the process asks for one. So none of the program's own memory is
 * taken for a device's, and reading a handle crashes at once. Each library of the project has a part of its own. */
#define FIRST_ADDRESS ((uint64_t)1 << 50)
#define LIBRARIES 64
#define PART_SIZE ((uint64_t)1 << 44)
/* A part starts with the numbered handles. The other handles follow, and then the ranges of addresses. */
#define HANDLES_SIZE ((uint64_t)1 << 36)
#define RANGES_SIZE (PART_SIZE - 2 * HANDLES_SIZE)
#define RANGE_ALIGNMENT 512
#define PAGE_ALIGNMENT 4096

static uint64_t part(void) { return FIRST_ADDRESS + fake_library.position % LIBRARIES * PART_SIZE; }

bool is_fake_address(uint64_t address) { return address - FIRST_ADDRESS < LIBRARIES * PART_SIZE; }

uint64_t numbered_handle(uint32_t number) { return part() + 16 * (uint64_t)number; }

uint32_t handle_number(uint64_t handle) { return (handle - part()) / 16; }

uint64_t new_handle(void) {
    static uint64_t count;
    return part() + HANDLES_SIZE + 16 * __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

uint64_t new_addresses(uint64_t size) {
    static uint64_t used;
    /* Addresses come round again after about 16 TiB. The odd step keeps allocations of one size from meeting there. */
    uint64_t step = ((size % RANGES_SIZE / RANGE_ALIGNMENT + 1) | 1) * RANGE_ALIGNMENT;
    return part() + 2 * HANDLES_SIZE + __atomic_fetch_add(&used, step, __ATOMIC_RELAXED) % RANGES_SIZE;
}

void allocate_addresses(struct call *call) { set_output(call, 1, new_addresses(argument(call, 2))); }

void allocate_rows(struct call *call) {
    uint64_t pitch = (argument(call, 3) + RANGE_ALIGNMENT - 1) / RANGE_ALIGNMENT * RANGE_ALIGNMENT;
    set_output(call, 1, new_addresses(pitch * argument(call, 4)));
    set_output(call, 2, pitch);
}

static struct allocation {
    void *memory;
    struct allocation *next;
} *allocations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool allocate_memory(struct call *call) {
    void *memory;
    if (posix_memalign(&memory, PAGE_ALIGNMENT, argument(call, 2))) return false;
    struct allocation *allocation = allocate(1, sizeof *allocation);
    pthread_mutex_lock(&lock);
    *allocation = (struct allocation){memory, allocations};
    allocations = allocation;
    pthread_mutex_unlock(&lock);
    set_output(call, 1, (uintptr_t)memory);
    return true;
}

void free_memory(struct call *call) {
    uint64_t address = argument(call, 1);
    if (is_fake_address(address)) return;
    pthread_mutex_lock(&lock);
    struct allocation **link = &allocations;
    while (*link && (uintptr_t)(*link)->memory != address) link = &(*link)->next;
    struct allocation *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (found) free(found->memory);
    free(found);
}
