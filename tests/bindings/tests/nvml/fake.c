/* An NVML of whichever release's nvml.h it is compiled with. DRIVER is its driver's number, or empty if it
 * cannot tell. FIELDS lists the header's field ids, each as FIELD(name). */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <string.h>

static int initialised;

nvmlReturn_t nvmlInit(void) { return initialised = 1, NVML_SUCCESS; }
nvmlReturn_t nvmlInit_v2(void) { return initialised = 2, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCount(unsigned *count) { return *count = 10 + initialised, NVML_SUCCESS; }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) { return *count = 20 + initialised, NVML_SUCCESS; }

nvmlReturn_t nvmlSystemGetNVMLVersion(char *version, unsigned length) {
    snprintf(version, length, "%d.%s", NVML_API_VERSION, DRIVER);
    return *DRIVER ? NVML_SUCCESS : NVML_ERROR_UNKNOWN;
}

/* It describes libcuda, which may be a forward-compatibility package of any release. */
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) {
    *version = 13050;
    return initialised ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

/* Three processes, whose `computeInstanceId` tells which symbol was called. */
#define PROCESSES(name, type, symbol)                                       \
    nvmlReturn_t name(nvmlDevice_t device, unsigned *count, type *infos) {  \
        unsigned room = *count;                                             \
        *count = 3;                                                         \
        if (room < 3 || !infos) return NVML_ERROR_INSUFFICIENT_SIZE;        \
        memset(infos, 0x77, 3 * sizeof *infos);                             \
        for (int i = 0; i < 3; i++) {                                       \
            infos[i].pid = 100 + i;                                         \
            infos[i].usedGpuMemory = (1ull << 40) + i;                      \
            infos[i].gpuInstanceId = 0xFFFFFFFF;                            \
            infos[i].computeInstanceId = symbol;                            \
        }                                                                   \
        return NVML_SUCCESS;                                                \
    }
#ifndef WITHOUT_V2
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2, nvmlProcessInfo_v2_t, 2)
PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlProcessInfo_v2_t, 2)
PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses_v2, nvmlProcessInfo_v2_t, 2)
#endif
#ifndef WITHOUT_V3
PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3, nvmlProcessInfo_t, 3)
PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlProcessInfo_t, 3)
PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlProcessInfo_t, 3)
#endif

/* A field's value is the address of its name, and its timestamp is its scope. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    if (count <= 0 || !values) return NVML_ERROR_INVALID_ARGUMENT;
    for (nvmlFieldValue_t *value = values; value < values + count; value++) {
        const char *name = NULL;
#define FIELD(id) if (value->fieldId == id) name = #id;
        FIELDS
        value->nvmlReturn = name ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
        value->value.ullVal = (unsigned long long)name;
        value->timestamp = value->scopeId;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceClearFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *values) {
    return nvmlDeviceGetFieldValues(device, count, values);
}

/* It takes the caller at its word that the struct is as large as this header's. */
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request) {
    if (!request || request->version != NVML_GPM_METRICS_GET_VERSION) return NVML_ERROR_INVALID_ARGUMENT;
    if (request->numMetrics > NVML_GPM_METRIC_MAX) return NVML_ERROR_INVALID_ARGUMENT;
    for (unsigned i = 0; i < NVML_GPM_METRIC_MAX; i++) {
        nvmlGpmMetric_t *metric = &request->metrics[i];
        if (i >= request->numMetrics) memset(metric, 0, sizeof *metric);
        else metric->value = metric->metricId + ((char *)request->sample2 - (char *)request->sample1);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t device, nvmlDriverModel_t *now, nvmlDriverModel_t *next) {
    return *now = NVML_DRIVER_WDDM, *next = NVML_DRIVER_WDM, NVML_SUCCESS;
}

#ifdef NVML_MCDM_SUPPORT
nvmlReturn_t nvmlDeviceGetDriverModel_v2(nvmlDevice_t device, nvmlDriverModel_t *now, nvmlDriverModel_t *next) {
    return *now = *next = NVML_DRIVER_MCDM, NVML_SUCCESS;
}
#endif

#ifdef nvmlGpuFabricInfo_v2
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *info) {
#ifdef nvmlGpuFabricInfo_v3
    if (info->version == nvmlGpuFabricInfo_v3) info->healthSummary = 1;
    else
#endif
    if (info->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memset(info->clusterUuid, 9, sizeof info->clusterUuid);
    info->cliqueId = 42;
    info->healthMask = 2;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVgpuTypeSupportedPlacements(nvmlDevice_t device, nvmlVgpuTypeId_t type,
                                                      nvmlVgpuPlacementList_t *list) {
    if (list->version != nvmlVgpuPlacementList_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    list->placementIds[0] = type;
    list->count = 1;
    return NVML_SUCCESS;
}
#endif
