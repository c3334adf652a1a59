/* The parts of the runtime that a program cannot start without: the current device, allocations and the look-up of the
 * driver's functions. */
#include <dlfcn.h>
#include <stdio.h>

static __thread uint64_t current_device;

static uint64_t device_count(void) { return scripted_output("cudaGetDeviceCount", 1); }

static void get_device_count(struct call *call) {
    if (!output(call, 1)) set_status(call, "cudaErrorNoDevice");
}

static bool is_device(struct call *call, uint64_t device) {
    if (device < device_count()) return true;
    set_status(call, device_count() ? "cudaErrorInvalidDevice" : "cudaErrorNoDevice");
    return false;
}

static void set_device(struct call *call) {
    if (is_device(call, argument(call, 1))) current_device = argument(call, 1);
}

static void get_device(struct call *call) {
    if (is_device(call, current_device)) set_output(call, 1, current_device);
}

static void check_last_is_device(struct call *call) { is_device(call, argument(call, argument_count(call))); }

/* A device has the bus and the UUID that the fake driver and NVML give it. */
static void get_properties(struct call *call) {
    if (!is_device(call, argument(call, 2))) return;
    set_field(call, 1, 0, "pciBusID", argument(call, 2) + 1);
    set_field(call, 1, 0, "uuid.bytes", __builtin_bswap32(argument(call, 2) + 1));
}

static void get_bus_id(struct call *call) {
    if (is_device(call, argument(call, 3))) set_text(call, 1, "0000:%02X:00.0", (unsigned)argument(call, 3) + 1);
}

static void get_by_bus_id(struct call *call) {
    unsigned bus = 0;
    const char *id = (const char *)argument(call, 2);
    if (id && sscanf(id, "%*x:%x:", &bus) == 1 && bus - 1 < device_count()) set_output(call, 1, bus - 1);
    else set_status(call, "cudaErrorInvalidDevice");
}

static void allocate_on_device(struct call *call) {
    if (is_device(call, current_device)) allocate_addresses(call);
}

static void allocate_on_host(struct call *call) {
    if (is_device(call, current_device) && !allocate_memory(call)) set_status(call, "cudaErrorMemoryAllocation");
}

static void get_device_pointer(struct call *call) { set_output(call, 1, argument(call, 2)); }

static void allocate_3d(struct call *call) {
    uint64_t width = input_field(call, 2, 0, "width"), height = input_field(call, 2, 0, "height");
    uint64_t pitch = (width + 511) / 512 * 512;
    set_field(call, 1, 0, "ptr", new_addresses(pitch * height * input_field(call, 2, 0, "depth")));
    set_field(call, 1, 0, "pitch", pitch);
    set_field(call, 1, 0, "xsize", width);
    set_field(call, 1, 0, "ysize", height);
}

/* Bytes are only copied from the host's memory to the host's memory. */
static void copy(struct call *call) {
    uint64_t to = argument(call, 1), from = argument(call, 2);
    if (to && from && !is_fake_address(to) && !is_fake_address(from))
        set_bytes(call, 1, (const void *)from, argument(call, 3));
}

static void get_pointer_attributes(struct call *call) {
    if (!is_fake_address(argument(call, 2))) return;
    set_field(call, 1, 0, "type", constant_value("cudaMemoryTypeDevice"));
    set_field(call, 1, 0, "device", current_device);
    set_field(call, 1, 0, "devicePointer", argument(call, 2));
}

/* The runtime asks whichever driver the system finds. Its flags and its outcomes have the driver's numbers. */
static void look_up(struct call *call, int version, int flags_position) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *address = NULL;
    int (*get)(const char *, void **, int, uint64_t, int *) = driver ? dlsym(driver, "cuGetProcAddress_v2") : NULL;
    if (driver && !get) get = dlsym(driver, "cuGetProcAddress");
    int outcome = 0,
        status =
            get ? get((const char *)argument(call, 1), &address, version, argument(call, flags_position), &outcome) : 0;
    if (!get || status) {
        set_status(call, !get          ? "cudaErrorInsufficientDriver"
                         : status == 1 ? "cudaErrorInvalidValue"
                                       : "cudaErrorSymbolNotFound");
        return;
    }
    set_output(call, 2, (uintptr_t)address);
    if (argument_count(call) > flags_position) set_output(call, flags_position + 1, outcome);
}

static void get_entry_point(struct call *call) {
    look_up(call, fake_library.major * 1000 + fake_library.minor * 10, 3);
}

static void get_entry_point_by_version(struct call *call) { look_up(call, argument(call, 3), 4); }

const struct behaviour fake_behaviours[] = {
    {"cudaGetDeviceCount", get_device_count},
    {"cudaSetDevice", set_device},
    {"cudaGetDevice", get_device},
    {"cudaGetDeviceProperties", get_properties},
    {"cudaDeviceGetPCIBusId", get_bus_id},
    {"cudaDeviceGetByPCIBusId", get_by_bus_id},
    {"cudaDeviceGetAttribute", check_last_is_device},
    {"cudaMalloc", allocate_on_device},
    {"cudaMallocAsync", allocate_on_device},
    {"cudaMallocFromPoolAsync", allocate_on_device},
    {"cudaMallocPitch", allocate_rows},
    {"cudaMalloc3D", allocate_3d},
    {"cudaMemcpy", copy},
    {"cudaMemcpyAsync", copy},
    {"cudaPointerGetAttributes", get_pointer_attributes},
    {"cudaMallocHost", allocate_on_host},
    {"cudaHostAlloc", allocate_on_host},
    {"cudaMallocManaged", allocate_on_host},
    {"cudaFree", free_memory},
    {"cudaFreeAsync", free_memory},
    {"cudaFreeHost", free_memory},
    {"cudaHostGetDevicePointer", get_device_pointer},
    {"cudaGetDriverEntryPoint", get_entry_point},
    {"cudaGetDriverEntryPointByVersion", get_entry_point_by_version},
    {0},
};
