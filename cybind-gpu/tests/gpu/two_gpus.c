// A driver with two GPUs that are peers, and an NCCL for them. A stream runs from a launch until it is waited for.
#include <stdio.h>

#define SUCCEEDS(name) int name() { return 0; }
#define LOG(...) { FILE *log = fopen("calls.log", "a"); fprintf(log, __VA_ARGS__); fclose(log); }

static __thread long contexts[8], depth;
static long streams, events, stream_of_event[64], is_running[64];

int cuDriverGetVersion(int *version) { *version = 12000; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetAttribute(int *value) { *value = 1; return 0; }
int cuDeviceCanAccessPeer(int *can) { *can = 1; return 0; }
int cuDevicePrimaryCtxRetain(long *context, int device) { *context = device + 1; return 0; }
int cuCtxGetCurrent(long *context) { *context = contexts[depth]; return 0; }
int cuCtxSetCurrent(long context) { contexts[depth] = context; return 0; }
int cuCtxPushCurrent_v2(long context) { contexts[++depth] = context; return 0; }
int cuCtxPopCurrent_v2(long *context) { *context = contexts[depth--]; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = *total = 1ul << 40; return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)

int cuStreamCreateWithPriority(long *stream) { *stream = 8 + streams++; return 0; }
int cuStreamIsCapturing(long stream, int *status) { *status = 0; return 0; }
int cuStreamQuery(long stream) { return is_running[stream] ? 600 : 0; }
int cuStreamSynchronize(long stream) { return is_running[stream] = 0; }
int cuEventCreate(long *event) { *event = ++events; return 0; }
int cuEventRecord(long event, long stream) { stream_of_event[event] = stream; return 0; }
int cuEventQuery(long event) { return is_running[stream_of_event[event]] ? 600 : 0; }
int cuEventSynchronize(long event) { return is_running[stream_of_event[event]] = 0; }
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuEventDestroy_v2)

int cuModuleLoadDataEx(long *module) { *module = 1; return 0; }
int cuModuleGetFunction(long *function) { *function = 1; return 0; }
int cuFuncGetAttribute(int *value) { *value = 1; return 0; }
int cuLaunchKernel(long function, int x, int y, int z, int bx, int by, int bz, int shared, long stream) {
    is_running[stream] = 1;
    return 0;
}
int cuModuleUnload(long module) {
    int running = 0;
    for (int stream = 0; stream < 64; stream++) running += is_running[stream];
    LOG("unload with %d streams running\n", running);
    return 0;
}

typedef struct { int kind, device, flags; } Access;
typedef struct { int kind, handles, place, device; } PoolProperties;
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = 1ul << 40; return 0; }
int cuMemPoolCreate(long *pool, const PoolProperties *properties) { *pool = properties->device + 1; return 0; }
SUCCEEDS(cuMemPoolDestroy)
int cuMemPoolSetAccess(long pool, const Access *access, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (access[i].kind == 1 && access[i].flags == 3)
            LOG("GPU %d may read and write pool %ld\n", access[i].device, pool - 1);
    return 0;
}

int ncclGetVersion(int *version) { *version = 22703; return 0; }
SUCCEEDS(ncclCommInitAll)
SUCCEEDS(ncclCommInitRank)
SUCCEEDS(ncclCommDestroy)
