/* A driver, a runtime and an NVML in one file, which do what their headers say and need no GPU. */
#include <string.h>

#include <cuda.h>
#undef cuGetProcAddress
#include <cuda_runtime_api.h>
#include <nvml.h>

/* A handle's value is the number of things in it. They are the handles 1, 2 and so on. */
#define ENUMERATE(status, count_function, list_function, owner_type, handle_type)  \
    status count_function(unsigned *count, owner_type owner) {                     \
        *count = (size_t)owner;                                                    \
        return 0;                                                                  \
    }                                                                              \
    status list_function(handle_type *handles, unsigned room, owner_type owner) {  \
        for (size_t i = 0; i < room && i < (size_t)owner; i++)                     \
            handles[i] = (handle_type)(i + 1);                                     \
        return 0;                                                                  \
    }

/* 44 SMs, in groups of `least`. */
#define SPLIT_BY_COUNT(status, function, resource)                                                       \
    status function(resource *groups, unsigned *count, const resource *input, resource *rest,            \
                    unsigned flags, unsigned least) {                                                    \
        if (!groups || *count > 44 / least) *count = 44 / least;                                         \
        for (unsigned i = 0; groups && i < *count; i++) groups[i].sm.smCount = least;                    \
        rest->sm.smCount = 44 - *count * least;                                                          \
        return 0;                                                                                        \
    }

#if CUDA_VERSION < 12000

cudaError_t cudaGetTextureReference(const struct textureReference **reference, const void *symbol) {
    *reference = symbol;
    return cudaSuccess;
}

cudaError_t cudaGetSurfaceReference(const struct surfaceReference **reference, const void *symbol) {
    *reference = symbol;
    return cudaSuccess;
}

#else

ENUMERATE(CUresult, cuModuleGetFunctionCount, cuModuleEnumerateFunctions, CUmodule, CUfunction)
ENUMERATE(CUresult, cuLibraryGetKernelCount, cuLibraryEnumerateKernels, CUlibrary, CUkernel)
ENUMERATE(cudaError_t, cudaLibraryGetKernelCount, cudaLibraryEnumerateKernels, cudaLibrary_t, cudaKernel_t)
SPLIT_BY_COUNT(CUresult, cuDevSmResourceSplitByCount, CUdevResource)
SPLIT_BY_COUNT(cudaError_t, cudaDevSmResourceSplitByCount, cudaDevResource)

/* Only a discovery may leave a group empty. */
cudaError_t cudaDevSmResourceSplit(cudaDevResource *groups, unsigned count, const cudaDevResource *input,
                                   cudaDevResource *rest, unsigned flags, cudaDevSmResourceGroupParams *params) {
    for (unsigned i = 0; i < count; i++) params[i].smCount = i ? 0 : 44;
    return groups && count > 1 ? cudaErrorInvalidResourceConfiguration : cudaSuccess;
}

/* The pool is a number that gets each device's bit. */
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const struct cudaMemAccessDesc *list, size_t count) {
    while (count--) *(unsigned *)pool |= 1 << list[count].location.id;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **address, unsigned version,
                                             unsigned long long flags, enum cudaDriverEntryPointQueryResult *found) {
    *found = strcmp(name, "cuInit") ? cudaDriverEntryPointSymbolNotFound : cudaDriverEntryPointSuccess;
    *address = *found ? NULL : (void *)1;
    return cudaSuccess;
}

/* The first checks only the upper bound, as a real library might, for the sweep to find. */
const char *names[] = { "cudaSuccess", "cudaErrorInvalidValue" };
const char *cudaGetErrorName(cudaError_t code) { return (int)code < 2 ? names[(int)code] : ""; }
const char *cudaGetErrorString(cudaError_t code) { return code ? "" : names[0]; }

CUresult cuInit(unsigned flags) { return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH; }
cudaError_t cudaGetDeviceCount(int *count) { return cudaErrorSystemDriverMismatch; }

nvmlReturn_t nvmlSystemGetNVMLVersion(char *text, unsigned size) { return !strncpy(text, "13.580.178.04", size); }

nvmlReturn_t nvmlDeviceGetSupportedPerformanceStates(nvmlDevice_t device, nvmlPstates_t *states, unsigned bytes) {
    const nvmlPstates_t supported[] = { NVML_PSTATE_0, NVML_PSTATE_2, NVML_PSTATE_5, NVML_PSTATE_8 };
    if (bytes < sizeof supported) return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < bytes / sizeof *states; i++) states[i] = i < 4 ? supported[i] : NVML_PSTATE_UNKNOWN;
    return NVML_SUCCESS;
}

/* `strncpy` writes all of `length`. */
nvmlReturn_t nvmlSystemGetDriverBranch(nvmlSystemDriverBranchInfo_t *info, unsigned length) {
    if (info->version != nvmlSystemDriverBranchInfo_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (length < sizeof "r580_00") return NVML_ERROR_INSUFFICIENT_SIZE;
    strncpy(info->branch, "r580_00", length);
    return NVML_SUCCESS;
}

/* A list that has 2 entries when it is first asked for, and 3 from then on. */
#define LIST(request, count, fill)                                 \
    static unsigned length = 1;                                    \
    unsigned room = request->count;                                \
    request->count = length < 3 ? ++length : length;               \
    if (room < length) return NVML_ERROR_INSUFFICIENT_SIZE;        \
    for (unsigned i = 0; i < length; i++) fill;                    \
    return NVML_SUCCESS;
#define VERSIONED_LIST(request, expected, count, fill)                              \
    if (request->version != expected) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;  \
    LIST(request, count, fill)

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t device, nvmlProcessDetailList_t *r) {
    VERSIONED_LIST(r, nvmlProcessDetailList_v1, numProcArrayEntries, r->procArray[i].pid = r->mode + i)
}
nvmlReturn_t nvmlDeviceGetProcessesUtilizationInfo(nvmlDevice_t device, nvmlProcessesUtilizationInfo_t *r) {
    VERSIONED_LIST(r, nvmlProcessesUtilizationInfo_v1, processSamplesCount, r->procUtilArray[i].pid = r->lastSeenTimeStamp + i)
}
nvmlReturn_t nvmlDeviceGetVgpuInstancesUtilizationInfo(nvmlDevice_t device, nvmlVgpuInstancesUtilizationInfo_t *r) {
    r->sampleValType = NVML_VALUE_TYPE_UNSIGNED_INT;
    VERSIONED_LIST(r, nvmlVgpuInstancesUtilizationInfo_v1, vgpuInstanceCount, r->vgpuUtilArray[i].vgpuInstance = r->lastSeenTimeStamp + i)
}
nvmlReturn_t nvmlDeviceGetVgpuProcessesUtilizationInfo(nvmlDevice_t device, nvmlVgpuProcessesUtilizationInfo_t *r) {
    VERSIONED_LIST(r, nvmlVgpuProcessesUtilizationInfo_v1, vgpuProcessCount, r->vgpuProcUtilArray[i].pid = r->lastSeenTimeStamp + i)
}
nvmlReturn_t nvmlGpuInstanceGetCreatableVgpus(nvmlGpuInstance_t instance, nvmlVgpuTypeIdInfo_t *r) {
    VERSIONED_LIST(r, nvmlVgpuTypeIdInfo_v1, vgpuCount, r->vgpuTypeIds[i] = 1 + i)
}
nvmlReturn_t nvmlGpuInstanceGetActiveVgpus(nvmlGpuInstance_t instance, nvmlActiveVgpuInstanceInfo_t *r) {
    VERSIONED_LIST(r, nvmlActiveVgpuInstanceInfo_v1, vgpuCount, r->vgpuInstances[i] = 1 + i)
}
nvmlReturn_t nvmlGpuInstanceGetVgpuTypeCreatablePlacements(nvmlGpuInstance_t instance, nvmlVgpuCreatablePlacementInfo_t *r) {
    r->placementSize = 4;
    VERSIONED_LIST(r, nvmlVgpuCreatablePlacementInfo_v1, count, r->placementIds[i] = r->vgpuTypeId + i)
}
nvmlReturn_t nvmlDeviceGetSramUniqueUncorrectedEccErrorCounts(nvmlDevice_t device, nvmlEccSramUniqueUncorrectedErrorCounts_t *r) {
    VERSIONED_LIST(r, nvmlEccSramUniqueUncorrectedErrorCounts_v1, entryCount, r->entries[i].count = 1 + i)
}
nvmlReturn_t nvmlEventSetGetContextData_v1(nvmlEventSet_t set, nvmlEventSetGetContextData_v1_t *r) {
    LIST(r, dataSize, ((char *)r->data)[i] = r->index + i)
}
nvmlReturn_t nvmlSystemGetCPER_v1(nvmlGetCPER_v1_t *r) {
    LIST(r, bufferSize, r->buffer[i] = ++r->cursor.handle)
}

nvmlReturn_t nvmlSystemEventSetWait(nvmlSystemEventSetWaitRequest_t *request) {
    request->data[0].gpuId = 7;
    request->numEvent = 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples,
                                             unsigned *count, unsigned long long since) {
    return NVML_ERROR_NOT_FOUND;
}
nvmlReturn_t nvmlDeviceGetHandleBySerial(const char *serial, nvmlDevice_t *device) { return NVML_ERROR_NOT_FOUND; }

#endif
