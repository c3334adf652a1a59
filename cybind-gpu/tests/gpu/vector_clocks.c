// A driver that reports any two conflicting uses of memory with no order between them.
//
// Each stream, each event and the host have a vector clock, which says how much of every stream's work is known to
// come before them. Work runs at once on the host's memory, so a test can check values too. But the host learns that
// work is done only by waiting, or by a query, which succeeds at random.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUCCEEDS(name) int name() { return 0; }
// Giving up the processor first lets another thread in between the caller's bookkeeping and its call.
#define LOCK if (random() % 8 == 0) sched_yield(); \
    __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&mutex)
#define PUSH(list, count, value) (list = realloc(list, (count + 1) * sizeof *list), list[count++] = value)

enum { MOST_STREAMS = 2048, PER_THREAD = 2, OUT_OF_MEMORY = 2, NOT_READY = 600, NOT_SUPPORTED = 801 };
// The kernels of a module reach its global as BY_NAME. Their order among each other is the user's concern.
typedef enum { READ, WRITE, BY_NAME } Mode;
typedef struct { int ticks[MOST_STREAMS]; } Clock;
typedef struct { char *start, *end; Mode mode; int stream, tick; } Use;
typedef struct { char *start, *end; int is_freed, is_pinned, use_count; Use *uses; } Block;
// Work reads and writes two ranges of one length. With no `from` it writes `value`.
typedef struct { char *from, *to; size_t bytes; int value, names_global; } Work;
typedef struct { Clock last_launch; int count; Work *work; } Graph;
typedef struct { Clock clock; Graph *capture; int index; } Stream;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void unlock(int *unused) { pthread_mutex_unlock(&mutex); }
static Clock host;
static Stream *streams[MOST_STREAMS];
static Block *blocks;
static int block_count, stream_count;
static char *global;
static __thread long contexts[16], depth;

// What the test reads and sets.
int fake_races, fake_events_recorded, fake_pinned_blocks, fake_device_blocks, fake_ignores_every_nth_wait;
int fake_waits, fake_bytes_allocated, fake_largest_allocation, fake_launch_microseconds, fake_overlapping_launches;

static void join(Clock *to, const Clock *from) {
    for (int i = 0; i < stream_count; i++) if (to->ticks[i] < from->ticks[i]) to->ticks[i] = from->ticks[i];
}

static Stream *new_stream(void) {
    if (stream_count == MOST_STREAMS) abort();
    Stream *stream = calloc(1, sizeof *stream);
    stream->index = stream_count++;
    return streams[stream->index] = stream;
}

static Stream *resolve(Stream *handle) {
    static __thread Stream *own;
    if (handle != (Stream *)PER_THREAD) return handle;
    return own ? own : (own = new_stream());
}

static Block *block_at(const char *address) {
    for (int i = block_count - 1; i >= 0; i--) if (blocks[i].start <= address && address < blocks[i].end) return &blocks[i];
    return NULL;
}

static void race(const char *what) { if (fake_races++ < 5) fprintf(stderr, "race: %s\n", what); }

// Checks a use against the earlier ones, and keeps it. With no stream, it is the host's and ends at once.
static void touch(Stream *stream, char *start, size_t bytes, Mode mode) {
    Block *block = bytes ? block_at(start) : NULL;
    if (!block) return;
    if (block->is_freed || start + bytes > block->end) race("a use of memory that is not allocated");
    Clock *clock = stream ? &stream->clock : &host;
    int kept = 0;
    for (int i = 0; i < block->use_count; i++) {
        Use use = block->uses[i];
        int conflicts = (mode == WRITE || mode != use.mode) && use.start < start + bytes && start < use.end;
        if (conflicts && clock->ticks[use.stream] < use.tick) race("two conflicting uses have no order");
        if (host.ticks[use.stream] < use.tick) block->uses[kept++] = use;
    }
    block->use_count = kept;
    if (stream) PUSH(block->uses, block->use_count, ((Use){start, start + bytes, mode, stream->index, clock->ticks[stream->index]}));
}

static Stream *step(Stream *stream) {
    join(&stream->clock, &host);
    stream->clock.ticks[stream->index]++;
    return stream;
}

static int submit(Stream *handle, Work work) {
    Stream *stream = resolve(handle);
    if (stream->capture) return PUSH(stream->capture->work, stream->capture->count, work), 0;
    step(stream);
    if (work.names_global) touch(stream, global, 64, BY_NAME);
    if (work.from) touch(stream, work.from, work.bytes, READ);
    touch(stream, work.to, work.bytes, WRITE);
    if (work.from) memmove(work.to, work.from, work.bytes); else memset(work.to, work.value, work.bytes);
    return 0;
}

// No address is given out twice, so that a use after the free shows.
static char *allocate(size_t bytes, int is_pinned) {
    char *start = memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0xAB, bytes);
    PUSH(blocks, block_count, ((Block){start, start + bytes, 0, is_pinned}));
    ++*(is_pinned ? &fake_pinned_blocks : &fake_device_blocks);
    return start;
}

static int release(Stream *stream, char *start) {
    Block *block = block_at(start);
    touch(stream, start, block->end - start, WRITE);
    block->is_freed = 1;
    --*(block->is_pinned ? &fake_pinned_blocks : &fake_device_blocks);
    return 0;
}

static int query(const Clock *clock) {
    int is_known = 1;
    for (int i = 0; i < stream_count; i++) is_known &= clock->ticks[i] <= host.ticks[i];
    if (!is_known && random() % 4) return NOT_READY;
    return join(&host, clock), 0;
}

void fake_host_uses(char *start, size_t bytes, int writes) { LOCK; touch(NULL, start, bytes, writes ? WRITE : READ); }

int cuDriverGetVersion(int *version) { *version = 12000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device) { *device = 0; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = 1ul << 34; return 0; }
int cuDeviceGetAttribute(int *value, int attribute) { *value = attribute != 100; return 0; } // 100 is host page tables.
int cuDevicePrimaryCtxRetain(long *context) { *context = 1; return 0; }
int cuCtxGetCurrent(long *context) { *context = contexts[depth]; return 0; }
int cuCtxSetCurrent(long context) { contexts[depth] = context; return 0; }
int cuCtxPushCurrent_v2(long context) { contexts[++depth] = context; return 0; }
int cuCtxPopCurrent_v2(long *context) { *context = contexts[depth--]; return 0; }
int cuCtxSynchronize(void) { LOCK; for (int i = 0; i < stream_count; i++) join(&host, &streams[i]->clock); return 0; }
// NVRTC calls this in any libcuda.so.1 that the process has loaded.
int cuGetExportTable(void **table) { *table = NULL; return NOT_SUPPORTED; }
SUCCEEDS(cuInit)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)

int cuStreamCreateWithPriority(Stream **stream) { LOCK; *stream = new_stream(); return 0; }
int cuStreamCreate(Stream **stream) { return cuStreamCreateWithPriority(stream); }
int cuStreamGetCtx(Stream *stream, long *context) { *context = 1; return 0; }
int cuStreamIsCapturing(Stream *stream, int *status) { LOCK; *status = !!resolve(stream)->capture; return 0; }
int cuStreamQuery(Stream *stream) { LOCK; return query(&resolve(stream)->clock); }
int cuStreamSynchronize(Stream *stream) { LOCK; join(&host, &resolve(stream)->clock); return 0; }
int cuStreamWaitEvent(Stream *stream, Clock *event) {
    LOCK;
    fake_waits++;
    if (!fake_ignores_every_nth_wait || fake_waits % fake_ignores_every_nth_wait) join(&resolve(stream)->clock, event);
    return 0;
}
SUCCEEDS(cuStreamDestroy_v2)

int cuEventCreate(Clock **event) { *event = calloc(1, sizeof **event); return 0; }
int cuEventRecord(Clock *event, Stream *stream) { LOCK; fake_events_recorded++; *event = resolve(stream)->clock; return 0; }
int cuEventQuery(Clock *event) { LOCK; return query(event); }
int cuEventSynchronize(Clock *event) { LOCK; join(&host, event); return 0; }
int cuEventDestroy_v2(Clock *event) { free(event); return 0; }

int cuMemPoolCreate(long *pool) { *pool = 1; return 0; }
SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemPoolTrimTo)
SUCCEEDS(cuMemPoolDestroy)
SUCCEEDS(cuDeviceGraphMemTrim)
int cuMemAllocFromPoolAsync(char **start, size_t bytes, long pool, Stream *stream) {
    LOCK;
    if (fake_largest_allocation && bytes > fake_largest_allocation) return OUT_OF_MEMORY;
    fake_bytes_allocated += bytes;
    touch(step(resolve(stream)), *start = allocate(bytes, 0), bytes, WRITE);
    return 0;
}
int cuMemFreeAsync(char *start, Stream *stream) { LOCK; return release(step(resolve(stream)), start); }
int cuMemHostAlloc(char **start, size_t bytes) { LOCK; *start = allocate(bytes, 1); return 0; }
int cuMemFreeHost(char *start) { LOCK; return release(NULL, start); }
int cuPointerGetAttributes(unsigned count, int *attributes, int **values, char *address) {
    LOCK;
    *values[0] = block_at(address) != NULL;
    return 0;
}

int cuMemsetD8Async(char *to, unsigned char value, size_t bytes, Stream *stream) {
    LOCK;
    return submit(stream, (Work){NULL, to, bytes, value});
}
int cuMemcpyAsync(char *to, char *from, size_t bytes, Stream *stream) { LOCK; return submit(stream, (Work){from, to, bytes}); }
int cuMemcpyDtoDAsync_v2(char *to, char *from, size_t bytes, Stream *stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemcpyHtoDAsync_v2(char *to, char *from, size_t bytes, Stream *stream) { return cuMemcpyAsync(to, from, bytes, stream); }
int cuMemcpyDtoHAsync_v2(char *to, char *from, size_t bytes, Stream *stream) { return cuMemcpyAsync(to, from, bytes, stream); }

// Every kernel is `copy(const char *from, char *to, size_t bytes)`. One called `with_global` also names the global.
int cuModuleLoadDataEx(long *module) { LOCK; *module = 1; global = global ? global : allocate(64, 0); return 0; }
int cuModuleGetGlobal_v2(char **start, size_t *bytes) { *start = global; *bytes = 64; return 0; }
int cuModuleGetFunction(long *function, long module, char *name) { *function = strcmp(name, "with_global") ? 1 : 2; return 0; }
int cuFuncGetAttribute(int *value) { *value = 1; return 0; }
int cuLaunchKernel(long function, int x, int y, int z, int bx, int by, int bz, int shared, Stream *stream, void **values) {
    static _Atomic int under_way;
    if (fake_launch_microseconds) {
        if (under_way++) __atomic_fetch_add(&fake_overlapping_launches, 1, __ATOMIC_SEQ_CST);
        usleep(fake_launch_microseconds);
        under_way--;
    }
    LOCK;
    return submit(stream, (Work){*(char **)values[0], *(char **)values[1], *(size_t *)values[2], 0, function == 2});
}
SUCCEEDS(cuModuleUnload)

int cuStreamBeginCapture_v2(Stream *stream) { LOCK; stream->capture = calloc(1, sizeof(Graph)); return 0; }
int cuStreamEndCapture(Stream *stream, Graph **graph) { LOCK; *graph = stream->capture; stream->capture = NULL; return 0; }
int cuGraphInstantiateWithFlags(Graph **instance, Graph *graph) { *instance = graph; return 0; }
int cuGraphLaunch(Graph *graph, Stream *handle) {
    LOCK;
    // CUDA orders the launches of one graph.
    join(&resolve(handle)->clock, &graph->last_launch);
    for (int i = 0; i < graph->count; i++) submit(handle, graph->work[i]);
    graph->last_launch = resolve(handle)->clock;
    return 0;
}
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphExecDestroy)
