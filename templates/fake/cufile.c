/* A transfer moves no data, but reports every byte as moved. A result of 0 would mean the end of the file. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/types.h>
#include <sys/uio.h>

static void transfer(struct call *call) { set_result(call, argument(call, 3)); }

/* cuFile's vectors have the layout of the system's. */
static void transfer_vectors(struct call *call) {
    const struct iovec *vectors = (const struct iovec *)argument(call, 2);
    size_t size = 0;
    for (size_t at = 0; vectors && at < argument(call, 3); at++) size += vectors[at].iov_len;
    set_result(call, size);
}

static void transfer_in_stream(struct call *call) {
    if (argument(call, 3)) set_output(call, 6, *(const size_t *)argument(call, 3));
}

/* The requests that are submitted and not yet reported, oldest first. */
static struct request {
    uint64_t batch, cookie, size;
    struct request *next;
} *requests, **end = &requests;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void submit(struct call *call) {
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at < argument(call, 2) && (*end = malloc(sizeof **end)); at++, end = &(*end)->next)
        **end = (struct request){argument(call, 1), input_field(call, 3, at, "cookie"),
                                 input_field(call, 3, at, "u.batch.size")};
    pthread_mutex_unlock(&lock);
}

/* Every request is complete as soon as it is submitted. */
static void get_status(struct call *call) {
    size_t count = 0, room = argument(call, 3) && argument(call, 4) ? *(const unsigned *)argument(call, 3) : 0;
    pthread_mutex_lock(&lock);
    for (end = &requests; *end;) {
        struct request *request = *end;
        if (request->batch != argument(call, 1) || count == room) {
            end = &request->next;
            continue;
        }
        set_field(call, 4, count, "cookie", request->cookie);
        set_field(call, 4, count, "status", constant_value("CUFILE_COMPLETE"));
        set_field(call, 4, count++, "ret", request->size);
        *end = request->next;
        free(request);
    }
    pthread_mutex_unlock(&lock);
}

const struct behaviour fake_behaviours[] = {
    {"cuFileBatchIOSubmit", submit},
    {"cuFileBatchIOGetStatus", get_status},
    {"cuFileRead", transfer},
    {"cuFileWrite", transfer},
    {"cuFileReadv", transfer_vectors},
    {"cuFileWritev", transfer_vectors},
    {"cuFileReadAsync", transfer_in_stream},
    {"cuFileWriteAsync", transfer_in_stream},
    {0},
};
