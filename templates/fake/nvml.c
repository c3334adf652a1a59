/* A device has one handle and one UUID, however often a program asks for them. */
#include <stdio.h>

#define UUID "GPU-%08x-0000-0000-0000-000000000000"

static void give_device(struct call *call, uint64_t index, const char *failure) {
    if (index < scripted_output("nvmlDeviceGetCount", 1)) set_output(call, 2, numbered_handle(index));
    else set_status(call, failure);
}

static void get_by_index(struct call *call) { give_device(call, argument(call, 1), "NVML_ERROR_INVALID_ARGUMENT"); }

/* A UUID that does not have this form, such as one from a script, finds the first device. */
static void get_by_uuid(struct call *call) {
    unsigned number = 1;
    int end = 0;
    if (argument(call, 1)) sscanf((const char *)argument(call, 1), UUID "%n", &number, &end);
    give_device(call, end ? number - 1 : 0, "NVML_ERROR_NOT_FOUND");
}

static void get_index(struct call *call) { set_output(call, 2, handle_number(argument(call, 1))); }

static void get_uuid(struct call *call) { set_text(call, 2, UUID, handle_number(argument(call, 1)) + 1); }

const struct behaviour fake_behaviours[] = {
    {"nvmlDeviceGetHandleByIndex", get_by_index},
    {"nvmlDeviceGetHandleByUUID", get_by_uuid},
    {"nvmlDeviceGetIndex", get_index},
    {"nvmlDeviceGetUUID", get_uuid},
    {0},
};
