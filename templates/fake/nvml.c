/* A device has one handle, one UUID and one bus, however often a program asks for them. */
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

static void get_by_bus_id(struct call *call) {
    unsigned bus = 0;
    if (argument(call, 1)) sscanf((const char *)argument(call, 1), "%*x:%x:", &bus);
    give_device(call, bus - 1, "NVML_ERROR_NOT_FOUND");
}

static void get_bus(struct call *call) {
    char id[32];
    unsigned bus = handle_number(argument(call, 1)) % 255 + 1;
    snprintf(id, sizeof id, "00000000:%02X:00.0", bus);
    set_field(call, 2, 0, "bus", bus);
    set_text_field(call, 2, "busId", id);
    set_text_field(call, 2, "busIdLegacy", id + 4);
}

/* Each field has a status of its own. */
static void get_fields(struct call *call) {
    for (int at = 0; at < (int)argument(call, 2) && argument(call, 3); at++) {
        set_field(call, 3, at, "nvmlReturn", constant_value("NVML_SUCCESS"));
        set_field(call, 3, at, "valueType", constant_value("NVML_VALUE_TYPE_UNSIGNED_LONG_LONG"));
        set_field(call, 3, at, "value.ullVal", 0);
    }
}

static void get_index(struct call *call) { set_output(call, 2, handle_number(argument(call, 1))); }

static void get_uuid(struct call *call) { set_text(call, 2, UUID, handle_number(argument(call, 1)) + 1); }

const struct behaviour fake_behaviours[] = {
    {"nvmlDeviceGetHandleByIndex", get_by_index},
    {"nvmlDeviceGetHandleByUUID", get_by_uuid},
    {"nvmlDeviceGetHandleByPciBusId", get_by_bus_id},
    {"nvmlDeviceGetPciInfo", get_bus},
    {"nvmlDeviceGetPciInfoExt", get_bus},
    {"nvmlDeviceGetFieldValues", get_fields},
    {"nvmlDeviceGetIndex", get_index},
    {"nvmlDeviceGetUUID", get_uuid},
    {0},
};
