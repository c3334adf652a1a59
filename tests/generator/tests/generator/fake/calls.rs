//! What a call does where no script says anything.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;
use test_support::cufile::Process;
use test_support::fakes::Fakes;
use test_support::{run, toolkit};

use super::{FAKES_13_4, Program};

#[test]
fn a_program_built_on_13_3_passes_on_that_fake_and_crashes_on_the_next_as_on_the_real_libraries() {
    let source = r#"
        #include <cufile.h>
        int main(void) {
            if (cuFileDriverOpen().err || cuFileSetStatsLevel(1).err || cuFileStatsStart().err) return 3;
            return cuFileGetStatsL1(guarded(sizeof(CUfileStatsLevel1_t))).err != CU_FILE_SUCCESS;
        }"#;
    let old = toolkit("13.3");
    let program = Program::new(source, |gcc| {
        gcc.arg("-I").arg(old.join("include")).arg(old.join("lib/libcufile.so.0"))
    });
    for (release, code) in [("13.3", Some(0)), ("13.4", None)] {
        let mut real = Command::new(program.folder().join("main"));
        Process::new(release)
            .env("LD_LIBRARY_PATH", toolkit(release).join("lib"))
            .configure(&mut real, program.folder());
        assert_eq!(run(&mut real).code, code, "on the real {release}");
        assert_eq!(program.run_on(&Fakes::build(release, "cufile"), "").code, code, "on the fake {release}");
        assert_eq!(program.calls().last().unwrap()["function"], "cuFileGetStatsL1");
    }
}

#[test]
fn each_kind_of_output_is_written_whole_and_no_further() {
    let main = r#"
        struct cudaDeviceProp *properties = guarded(sizeof *properties);
        assert(!cudaGetDeviceProperties(properties, 0) && properties->warpSize == 32);
        assert(!((char *)properties)[sizeof *properties - 1]);

        char *name = guarded(5);
        assert(!cuDeviceGetName(name, 5, 0) && !strcmp(name, "cybi"));
        char *bytes = guarded(100);
        assert(!cuMemcpyDtoH(bytes, 0, 100) && !bytes[0] && !bytes[99]);

        nvmlPstates_t *states = guarded(2 * sizeof *states);
        assert(!nvmlDeviceGetSupportedPerformanceStates(0, states, 2 * sizeof *states));
        assert(states[0] == NVML_PSTATE_UNKNOWN && states[1] == NVML_PSTATE_UNKNOWN);

        nvmlMemory_v2_t *memory = guarded(sizeof *memory);
        memory->version = nvmlMemory_v2;
        assert(!nvmlDeviceGetMemoryInfo_v2(0, memory) && memory->version == nvmlMemory_v2 && !memory->used);
        nvmlGpuFabricInfo_v2_t *older = guarded(sizeof *older);
        older->version = nvmlGpuFabricInfo_v2;
        assert(!nvmlDeviceGetGpuFabricInfoV(0, (void *)older) && !older->healthMask);
        older->version += 100 << 24;
        assert(nvmlDeviceGetGpuFabricInfoV(0, (void *)older) == NVML_ERROR_ARGUMENT_VERSION_MISMATCH);

        CUfileBatchHandle_t batch;
        CUfileIOParams_t requests[2] = {{.cookie = (void *)1}, {.cookie = (void *)2, .u.batch.size = 9}};
        CUfileIOEvents_t *events = guarded(2 * sizeof *events);
        unsigned count = 4;
        assert(!cuFileBatchIOSetUp(&batch, 4).err && !cuFileBatchIOSubmit(batch, 2, requests, 0).err);
        assert(!cuFileBatchIOGetStatus(batch, 1, &count, events, NULL).err && count == 2);
        assert(events[1].cookie == (void *)2 && events[1].status == CUFILE_COMPLETE && events[1].ret == 9);

        const char *text;
        assert(!cuGetErrorName(CUDA_ERROR_NO_DEVICE, &text) && !strcmp(text, "CUDA_ERROR_NO_DEVICE"));
        assert(!strcmp(cudaGetErrorName(cudaErrorNoDevice), "cudaErrorNoDevice"));
        assert(cuFileRead(0, 0, 4096, 0, 0) == 4096);"#;
    Program::of_13_4("", main).run("").expect(0);
}

#[test]
fn a_struct_or_an_array_that_is_too_short_crashes_whether_it_is_read_or_written() {
    for call in [
        "cuLaunchKernelEx(guarded(sizeof(CUlaunchConfig) - 8), 0, 0, 0);",
        "cuMemcpyHtoD(0, guarded(99), 100);",
        "cudaMemcpy(guarded(99), 0, 100, cudaMemcpyDeviceToHost);",
        "nvmlDeviceGetMemoryInfo_v2(0, guarded(0));",
        "cuDeviceGetName(guarded(99), 100, 0);",
        "nvmlDeviceGetFieldValues(0, 2, guarded(2 * sizeof(nvmlFieldValue_t) - 8));",
    ] {
        let program = Program::of_13_4("", call);
        assert_eq!(program.run("").code, None, "{call}");
        assert!(call.starts_with(program.calls()[0]["function"].as_str().unwrap()));
    }
}

#[test]
fn there_is_one_device_with_contexts_and_host_memory() {
    let main = r#"
        int count, version;
        CUdevice device;
        CUcontext primary, again, own, current;
        assert(!cuInit(0) && !cuDeviceGetCount(&count) && count == 1);
        assert(!cuDriverGetVersion(&version) && version == CUDA_VERSION);
        assert(!cudaRuntimeGetVersion(&version) && version == CUDART_VERSION);
        assert(cuDeviceGet(&device, 1) == CUDA_ERROR_INVALID_DEVICE && !cuDeviceGet(&device, 0));
        assert(!cuCtxGetCurrent(&current) && !current);
        assert(!cuDevicePrimaryCtxRetain(&primary, 0) && !cuDevicePrimaryCtxRetain(&again, 0) && primary == again);
        assert(!cuCtxSetCurrent(primary) && !cuCtxCreate(&own, NULL, 0, 0) && own != primary);
        assert(!cuCtxPopCurrent(&current) && current == own && !cuCtxGetCurrent(&current) && current == primary);

        char bus[16], copied[16];
        nvmlDevice_t by_bus, by_index;
        assert(cuDeviceGetName(bus, 16, 1) == CUDA_ERROR_INVALID_DEVICE && !cuDeviceGetPCIBusId(bus, 16, 0));
        assert(!nvmlDeviceGetHandleByPciBusId(bus, &by_bus) && !nvmlDeviceGetHandleByIndex(0, &by_index) && by_bus == by_index);
        assert(!cudaMemcpy(copied, bus, 16, cudaMemcpyHostToHost) && !strcmp(copied, bus));
        struct cudaPitchedPtr rows;
        struct cudaPointerAttributes attributes;
        assert(!cudaMalloc3D(&rows, (struct cudaExtent){100, 2, 2}) && rows.pitch >= 100);
        assert(!cudaPointerGetAttributes(&attributes, rows.ptr) && attributes.type == cudaMemoryTypeDevice);

        void *host, *function;
        assert(!cudaMallocHost(&host, 1 << 20) && memset(host, 1, 1 << 20) && !cudaFreeHost(host));
        assert(!cudaGetDriverEntryPointByVersion("cuMemAlloc", &function, 12000, 0, NULL));
        assert(function == dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));"#;
    let program = Program::of_13_4("", main);
    program.run("").expect(0);

    // With no limit on the stack, Linux maps the program's memory at other addresses.
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -s unlimited; ./main"]).current_dir(program.folder());
    run(shell.env("LD_LIBRARY_PATH", &*FAKES_13_4)).expect(0);
}

#[test]
fn outputs_that_a_wrapper_takes_as_raw_pointers_are_written_too() {
    let source = r#"
        int main(void) {
            void *comm[2] = {0};
            int count, rank;
            assert(!ncclCommInitAll(comm, 2, NULL) && comm[0] && comm[1] != comm[0]);
            assert(!ncclCommCount(comm[1], &count) && !ncclCommUserRank(comm[1], &rank) && count == 2 && rank == 1);
            assert(!ncclCommSplit(comm[0], 0, 0, &comm[1], NULL) && !ncclCommCount(comm[1], &count) && count == 1);
            size_t size = 7;
            char log[8] = "old";
            assert(!cufftGetSize(0, &size) && !size && !nvrtcGetProgramLog(NULL, log) && !*log);
        }"#;
    let fakes = Fakes::build_with(test_support::cybind().args(["fake", "--library", "nccl,cufft,nvrtc"]));
    let program = Program::new(source, |gcc| {
        gcc.arg("-std=gnu99").arg("-L").arg(fakes.path()).args(["-lnccl", "-lcufft", "-lnvrtc"])
    });
    program.run_on(&fakes, "").expect(0);
}

#[test]
fn threads_get_distinct_handles_and_whole_lines_and_exactly_one_gets_the_nth_call() {
    let work = r#"
        void *work(void *unused) {
            for (int i = 0; i < 500; i++) {
                CUstream stream;
                CUdeviceptr address;
                assert(!cuStreamCreate(&stream, 0));
                cuMemAlloc(&address, 1000);
            }
        }"#;
    let main = "pthread_t threads[16];
        for (int i = 0; i < 16; i++) pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < 16; i++) pthread_join(threads[i], NULL);";
    let program = Program::of_13_4(work, main);
    program.run("[driver.cuMemAlloc]\ncall = 4321\nstatus = 'CUDA_ERROR_OUT_OF_MEMORY'").expect(0);
    let calls = program.calls();
    assert_eq!(calls.len(), 16_000);
    assert_eq!(calls.iter().filter(|call| call["status"] != "CUDA_SUCCESS").count(), 1);
    let addresses = |name: &str| {
        let texts = calls.iter().filter_map(|call| call["outputs"][name].as_str());
        Vec::from_iter(BTreeSet::from_iter(texts.map(|text| u64::from_str_radix(&text[2..], 16).unwrap())))
    };
    assert_eq!((addresses("phStream").len(), addresses("dptr").len()), (8000, 7999));
    assert!(addresses("dptr").windows(2).all(|pair| pair[1] - pair[0] >= 1000));
}

#[test]
fn the_log_announces_the_fake_and_keeps_text_as_text() {
    let main = r#"
        CUfunction function;
        cuModuleGetFunction(&function, (CUmodule)16, "a\"b\\c\n\033[2J\xff é %s");
        cuLaunchKernelEx(&(CUlaunchConfig){.gridDimX = 7}, 0, 0, 0);
        cudaMemsetAsync(0, -1, (size_t)-1, 0);
        cuTexRefSetMipmapLevelBias(0, 0.5f);
        cuTexRefSetMipmapLevelBias(0, __builtin_inff());"#;
    let program = Program::of_13_4("", main);
    program.run("").expect(0);
    let log = std::fs::read_to_string(program.folder().join("calls.jsonl")).unwrap();
    assert!(
        log.contains(r#"{"fake":"libcuda.so.1","release":"CUDA 13.4."#) && !log.contains('\x1b'),
        "{log}"
    );
    let arguments = Vec::from_iter(program.calls().into_iter().map(|call| call["arguments"].clone()));
    assert_eq!(
        (&arguments[0]["hmod"], &arguments[0]["name"]),
        (&json!("0x10"), &json!("a\"b\\c\n\x1b[2Jÿ é %s"))
    );
    assert_eq!(arguments[1]["config"]["gridDimX"], 7);
    assert_eq!(arguments[2], json!({"devPtr": null, "value": -1, "count": u64::MAX, "stream": null}));
    assert_eq!((&arguments[3]["bias"], &arguments[4]["bias"]), (&json!(0.5), &json!("inf")));
}

#[test]
fn asking_for_a_lent_array_again_and_again_takes_no_more_memory() {
    let main = r#"
        const CUgraphNode *nodes, *first = 0;
        const CUgraphEdgeData *edges;
        CUstreamCaptureStatus status;
        size_t count, used = 0;
        for (int round = 0; round < 5000; round++) {
            assert(!cuStreamGetCaptureInfo(0, &status, 0, 0, &nodes, &edges, &count));
            if (round == 0) first = nodes;
            if (round == 100) used = mallinfo2().uordblks;
            assert(!count || (count == 2 && nodes[1] == (void *)32 && first[0] == (void *)16));
        }
        assert(mallinfo2().uordblks < used + 10000);
        return 10 * count;"#;
    let program = Program::of_13_4("#include <malloc.h>", main);
    program.run("").expect(0);
    program.run("driver.cuStreamGetCaptureInfo.outputs.dependencies_out = [16, 32]").expect(20);
}

#[test]
#[ignore = "needs valgrind"]
fn a_fake_adds_nothing_to_a_programs_leak_report() {
    let main = r#"char name[64]; void *host; cuDeviceGetName(name, 64, 0); cuMemAllocHost(&host, 9); cuMemFreeHost(host);
        return strlen(name) != 3;"#;
    let program = Program::of_13_4("", main);
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--quiet", "--error-exitcode=9", "--leak-check=full", "./main"])
        .current_dir(program.folder());
    test_support::fakes::configure(
        &mut valgrind,
        &FAKES_13_4,
        "driver.cuDeviceGetName.outputs.name = 'abc'",
        program.folder(),
    );
    run(&mut valgrind).expect(0);
}
