/* A transfer moves no data, but reports every byte as moved. A result of 0 would mean the end of the file. */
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

const struct behaviour fake_behaviours[] = {
    {"cuFileRead", transfer},
    {"cuFileWrite", transfer},
    {"cuFileReadv", transfer_vectors},
    {"cuFileWritev", transfer_vectors},
    {"cuFileReadAsync", transfer_in_stream},
    {"cuFileWriteAsync", transfer_in_stream},
    {0},
};
