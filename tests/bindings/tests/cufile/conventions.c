/* A libcufile that gives the results which the real one cannot be made to give without a GPU. */
#include <cufile.h>
#include <errno.h>
#include <string.h>

/* cu_err is noise unless err says otherwise. */
static const CUfileError_t SUCCESS = {CU_FILE_SUCCESS, CUDA_ERROR_NOT_SUPPORTED};

CUfileError_t cuFileGetVersion(int *version) { *version = 1190; return SUCCESS; }
CUfileError_t cuFileDriverOpen(void) { return SUCCESS; }
long cuFileUseCount(void) { return 1; }
CUfileError_t cuFileHandleRegister(CUfileHandle_t *handle, CUfileDescr_t *file) { *handle = file; return SUCCESS; }
void cuFileHandleDeregister(CUfileHandle_t handle) {}

CUfileError_t cuFileBufRegister(const void *buffer, size_t size, int flags) {
    return (CUfileError_t){flags, CUDA_ERROR_OUT_OF_MEMORY};
}

/* The offsets dictate the result and errno. */
ssize_t cuFileRead(CUfileHandle_t handle, void *buffer, size_t size, off_t result, off_t error) {
    errno = error;
    return result;
}

ssize_t cuFileWrite(CUfileHandle_t handle, const void *buffer, size_t size, off_t result, off_t error) {
    return cuFileRead(handle, 0, size, result, error);
}

/* A batch runs one entry for each status call, last first. An entry's offset dictates its fate. */
enum { FILLS, FAILS, REFUSES_SUBMISSION, BREAKS_STATUS };
struct batch { CUfileIOParams_t *entries; unsigned left; };

CUfileError_t cuFileBatchIOSetUp(CUfileBatchHandle_t *batch, unsigned capacity) {
    *batch = calloc(1, sizeof(struct batch));
    return SUCCESS;
}

CUfileError_t cuFileBatchIOSubmit(CUfileBatchHandle_t batch, unsigned count, CUfileIOParams_t *entries, unsigned flags) {
    *(struct batch *)batch = (struct batch){entries, count};
    return entries->u.batch.file_offset == REFUSES_SUBMISSION ? (CUfileError_t){CU_FILE_BATCH_SUBMIT_FAILED} : SUCCESS;
}

CUfileError_t cuFileBatchIOGetStatus(CUfileBatchHandle_t handle, unsigned at_least, unsigned *count,
                                     CUfileIOEvents_t *event, struct timespec *timeout) {
    struct batch *batch = handle;
    CUfileIOParams_t *entry = &batch->entries[--batch->left];
    size_t size = entry->u.batch.size;
    *count = 1;
    switch (entry->u.batch.file_offset) {
    case FILLS:
        memset(entry->u.batch.devPtr_base, size, size);
        *event = (CUfileIOEvents_t){entry->cookie, CUFILE_COMPLETE, size};
        return SUCCESS;
    case FAILS:
        *event = (CUfileIOEvents_t){entry->cookie, CUFILE_FAILED, -size};
        return SUCCESS;
    default:
        return (CUfileError_t){CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR};
    }
}

void cuFileBatchIODestroy(CUfileBatchHandle_t batch) {
    if (((struct batch *)batch)->left) abort();
    free(batch);
}
