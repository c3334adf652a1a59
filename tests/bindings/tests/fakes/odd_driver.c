/* Answers that a real driver gives only on hardware that CI lacks. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

/* Latin-1, and with no room for a final zero on device 1. */
CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    if (dev == 1) memset(name, 'x', len);
    else strcpy(name, "Carte \xe9" "clair");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
    for (int i = 0; i < 16; i++) uuid->bytes[i] = (char)(i == 3 ? 0 : 0xf0 + i);
    return CUDA_SUCCESS;
}

/* The handle is the number of nodes. */
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    size_t all = (size_t)graph;
    if (nodes && *count == 0) return CUDA_ERROR_INVALID_VALUE;
    if (!nodes || *count > all) *count = all;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = (CUgraphNode)(i + 1);
    return CUDA_SUCCESS;
}
