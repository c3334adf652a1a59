/* The parts of the driver that a program cannot start without: devices, the stack of contexts, allocations and the
 * look-up of functions. */
#include <stdio.h>
#include <string.h>

/* A context's handle holds its device, so that no table is needed. */
#define MOST_DEVICES 256
#define DEEPEST_STACK 256

static __thread uint64_t contexts[DEEPEST_STACK];
static __thread int depth;

static uint64_t device_count(void) { return scripted_output("cuDeviceGetCount", 1); }

static void init(struct call *call) {
    if (!device_count()) set_status(call, "CUDA_ERROR_NO_DEVICE");
}

static bool is_device(struct call *call, int position) {
    if (argument(call, position) < device_count()) return true;
    set_status(call, "CUDA_ERROR_INVALID_DEVICE");
    return false;
}

/* Negative numbers stand for the host, or for no device. */
static void check_devices(struct call *call) {
    for (int position = 1; position <= argument_count(call); position++)
        if (!strcmp(parameter_type(call, position), "CUdevice") && (int)argument(call, position) >= 0)
            is_device(call, position);
}

static void get_device(struct call *call) {
    if (is_device(call, 2)) set_output(call, 1, argument(call, 2));
}

static void get_bus_id(struct call *call) { set_text(call, 1, "0000:%02X:00.0", (unsigned)argument(call, 3) + 1); }

static void get_by_bus_id(struct call *call) {
    unsigned bus = 0;
    const char *id = (const char *)argument(call, 2);
    if (id && sscanf(id, "%*x:%x:", &bus) == 1 && bus - 1 < device_count()) set_output(call, 1, bus - 1);
    else set_status(call, "CUDA_ERROR_INVALID_DEVICE");
}

/* The first bytes are those of the UUID that the fake NVML gives the device. */
static void get_uuid(struct call *call) { set_output(call, 1, __builtin_bswap32(argument(call, 2) + 1)); }

static void retain_primary_context(struct call *call) {
    if (is_device(call, 2)) set_output(call, 1, numbered_handle(argument(call, 2)));
}

static void get_default_pool(struct call *call) { set_output(call, 1, numbered_handle(~argument(call, 2))); }

static uint64_t current_context(void) { return depth ? contexts[depth - 1] : 0; }

static void push(struct call *call, uint64_t context) {
    if (depth < DEEPEST_STACK) contexts[depth++] = context;
    else set_status(call, "CUDA_ERROR_OUT_OF_MEMORY");
}

static void create_context(struct call *call) {
    static uint32_t count;
    int device = argument_count(call);
    if (!is_device(call, device)) return;
    uint32_t number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) * MOST_DEVICES + argument(call, device);
    set_output(call, 1, numbered_handle(number));
    push(call, output(call, 1));
}

static void destroy_context(struct call *call) { depth -= depth && current_context() == argument(call, 1); }

static void push_context(struct call *call) { push(call, argument(call, 1)); }

static void pop_context(struct call *call) {
    if (depth) set_output(call, 1, contexts[--depth]);
    else set_status(call, "CUDA_ERROR_INVALID_CONTEXT");
}

static void set_context(struct call *call) {
    depth -= depth > 0;
    if (argument(call, 1)) push(call, argument(call, 1));
}

static void get_context(struct call *call) { set_output(call, 1, current_context()); }

static void get_streams_context(struct call *call) {
    if (depth) set_output(call, 2, current_context());
    if (argument_count(call) > 2) set_output(call, 3, 0);
}

static void get_contexts_device(struct call *call) {
    uint64_t context = argument_count(call) > 1 && argument(call, 2) ? argument(call, 2) : current_context();
    if (context) set_output(call, 1, handle_number(context) % MOST_DEVICES);
    else set_status(call, "CUDA_ERROR_INVALID_CONTEXT");
}

static void allocate_on_host(struct call *call) {
    if (!allocate_memory(call)) set_status(call, "CUDA_ERROR_OUT_OF_MEMORY");
}

static void get_device_pointer(struct call *call) { set_output(call, 1, argument(call, 2)); }

static void allocate_in_graph(struct call *call) {
    set_field(call, 5, 0, "dptr", new_addresses(input_field(call, 5, 0, "bytesize")));
}

/* A fake keeps no list of its allocations. An address with no memory behind it is on the current device, and any other
 * is taken for the host's. The attributes that are not listed here are left alone. */
static void describe_address(uint64_t address, long long attribute, void *answer) {
    bool is_on_device = is_fake_address(address);
    int type = constant_value(is_on_device ? "CU_MEMORYTYPE_DEVICE" : "CU_MEMORYTYPE_HOST");
    if (!answer) return;
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_MEMORY_TYPE")) *(int *)answer = type;
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_CONTEXT")) *(uint64_t *)answer = current_context();
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_DEVICE_POINTER")) *(uint64_t *)answer = address;
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_HOST_POINTER"))
        *(uint64_t *)answer = is_on_device ? 0 : address;
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_IS_MANAGED")) *(bool *)answer = false;
    if (attribute == constant_value("CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL"))
        *(int *)answer = handle_number(current_context()) % MOST_DEVICES;
}

static void get_address_attribute(struct call *call) {
    describe_address(argument(call, 3), argument(call, 2), (void *)argument(call, 1));
}

static void get_address_attributes(struct call *call) {
    for (size_t at = 0; at < argument(call, 1) && argument(call, 2) && argument(call, 3); at++)
        describe_address(argument(call, 4), ((const int *)argument(call, 2))[at], ((void **)argument(call, 3))[at]);
}

/* From which version on the real driver gives a symbol, where the pinned releases do not show that. */
static const struct {
    const char *symbol;
    unsigned version;
} first_versions[] = {
    {"cuStreamGetCaptureInfo_v2", 11030}, {"cuCtxCreate_v3", 11040},         {"cuDeviceGetUuid_v2", 11040},
    {"cuStreamWaitValue32_v2", 11070},    {"cuStreamWaitValue64_v2", 11070}, {"cuStreamWriteValue32_v2", 11070},
    {"cuStreamWriteValue64_v2", 11070},   {"cuStreamBatchMemOp_v2", 11070},  {"cuMemBatchDecompressAsync", 12060},
    {"cuGreenCtxGetId", 12090},           {"cuLaunchHostFunc_v2", 13010},    {"cuStreamBeginCaptureToCig", 13010},
    {"cuStreamEndCaptureToCig", 13010},
};

static unsigned first_version(const struct function *function) {
    for (size_t at = 0; at < sizeof first_versions / sizeof *first_versions; at++)
        if (has_name(function, first_versions[at].symbol)) return first_versions[at].version;
    return function->since_major * 1000 + function->since_minor * 10;
}

/* Gives the newest symbol of the name that the wanted version has. */
static void get_proc_address(struct call *call) {
    const char *name = (const char *)argument(call, 1);
    unsigned version = argument(call, 3), own_version = fake_library.major * 1000 + fake_library.minor * 10;
    uint64_t flags = argument(call, 4), per_thread = constant_value("CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM");
    if (!name || (int)version > (int)own_version || flags >= 2 * per_thread) {
        set_status(call, "CUDA_ERROR_INVALID_VALUE");
        return;
    }
    const struct function *best = NULL;
    bool is_known = false;
    for (const struct function *it = fake_library.functions; it < fake_library.functions + fake_library.function_count;
         it++) {
        if (strcmp(it->family, name) || (it->variant && flags != per_thread)) continue;
        is_known = true;
        unsigned first = first_version(it);
        if (first <= version && (!best || first > first_version(best) || (first == first_version(best) && it->variant)))
            best = it;
    }
    /* Since CUDA 12, a function that is not found is no failure, and a fifth parameter tells why it is not. */
    if (argument_count(call) > 4) {
        const char *outcome = best       ? "CU_GET_PROC_ADDRESS_SUCCESS"
                              : is_known ? "CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT"
                                         : "CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND";
        set_output(call, 5, constant_value(outcome));
    } else if (!best) {
        set_status(call, "CUDA_ERROR_NOT_FOUND");
        return;
    }
    set_output(call, 2, best ? (uintptr_t)best->address : 0);
}

const struct behaviour fake_behaviours[] = {
    {"*", check_devices},
    {"cuInit", init},
    {"cuDeviceGet", get_device},
    {"cuDeviceGetPCIBusId", get_bus_id},
    {"cuDeviceGetByPCIBusId", get_by_bus_id},
    {"cuDeviceGetUuid", get_uuid},
    {"cuDevicePrimaryCtxRetain", retain_primary_context},
    {"cuDeviceGetDefaultMemPool", get_default_pool},
    {"cuDeviceGetMemPool", get_default_pool},
    {"cuCtxCreate", create_context},
    {"cuCtxDestroy", destroy_context},
    {"cuCtxPushCurrent", push_context},
    {"cuCtxPopCurrent", pop_context},
    {"cuCtxSetCurrent", set_context},
    {"cuCtxGetCurrent", get_context},
    {"cuCtxGetDevice", get_contexts_device},
    {"cuStreamGetCtx", get_streams_context},
    {"cuMemAlloc", allocate_addresses},
    {"cuMemAllocAsync", allocate_addresses},
    {"cuMemAllocFromPoolAsync", allocate_addresses},
    {"cuMemAddressReserve", allocate_addresses},
    {"cuMemAllocPitch", allocate_rows},
    {"cuMemAllocHost", allocate_on_host},
    {"cuMemHostAlloc", allocate_on_host},
    {"cuMemAllocManaged", allocate_on_host},
    {"cuMemFree", free_memory},
    {"cuMemFreeAsync", free_memory},
    {"cuMemFreeHost", free_memory},
    {"cuMemHostGetDevicePointer", get_device_pointer},
    {"cuGraphAddMemAllocNode", allocate_in_graph},
    {"cuPointerGetAttribute", get_address_attribute},
    {"cuPointerGetAttributes", get_address_attributes},
    {"cuGetProcAddress", get_proc_address},
    {0},
};
