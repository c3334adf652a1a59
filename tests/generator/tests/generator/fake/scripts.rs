//! Scripts: what they can set, the ways in which people save them, and their mistakes.

use test_support::run;

use super::{FAKES_13_4, Program};

#[test]
fn the_narrowest_rule_sets_the_status_and_a_failed_call_writes_nothing() {
    let main = r#"
        for (int size = 1; size <= 7; size++) {
            CUdeviceptr address = 0;
            printf("%d", cuMemAlloc(&address, size));
            printf("%s ", address ? "" : "!");
        }
        CUfileError_t error = cuFileDriverOpen();
        printf("%d %d %zd ", error.err, error.cu_err, cuFileWrite(0, 0, 5, 0, 0));
        printf("%zd", cuFileRead(0, 0, 5, 0, 0));
        printf(" %d", errno);"#;
    let script = r#"
        format = 1
        [[driver.cuMemAlloc]]
        call = 6
        status = "CUDA_SUCCESS"
        [[driver.cuMemAlloc]]
        from = 5
        status = "CUDA_ERROR_OUT_OF_MEMORY"
        [[driver.cuMemAlloc_v2]]
        when.bytesize = 2
        status = 999

        [cufile]
        cuFileDriverOpen.status = { err = "CU_FILE_CUDA_DRIVER_ERROR", cu_err = "CUDA_ERROR_NO_DEVICE" }
        cuFileWrite.returns = "-CU_FILE_IO_NOT_SUPPORTED"
        cuFileRead = { returns = -1, errno = 5 }"#;
    let output = Program::of_13_4("", main).run(script).expect(0).stdout;
    assert_eq!(output, "0 999! 0 0 2! 0 2! 5011 100 -5008 -1 5");
}

#[test]
fn with_no_devices_the_libraries_fail_as_the_real_ones_do() {
    let main = "int count = 7;
        assert(cuInit(0) == CUDA_ERROR_NO_DEVICE);
        assert(cudaGetDeviceCount(&count) == cudaErrorNoDevice && count == 0);
        assert(nvmlDeviceGetHandleByIndex(0, &(nvmlDevice_t){0}) == NVML_ERROR_INVALID_ARGUMENT);";
    let script = "driver.cuDeviceGetCount.outputs.count = 0
        runtime.cudaGetDeviceCount.outputs.count = 0
        nvml.nvmlDeviceGetCount.outputs.deviceCount = 0";
    Program::of_13_4("", main).run(script).expect(0);
}

#[test]
fn outputs_land_where_gcc_has_their_fields() {
    let main = r#"
        struct cudaDeviceProp properties;
        assert(!cudaGetDeviceProperties(&properties, 0) && !strcmp(properties.name, "GPU \"é\"\n"));
        assert(properties.major == 9 && properties.maxGridSize[1] == 2 && properties.maxGridSize[2] == 65535);
        assert(properties.totalGlobalMem == 80000000000 && properties.warpSize == 32);

        int value;
        assert(!cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0) && value == 64);
        assert(!cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) && value == 1024);
        float time;
        assert(!cuEventElapsedTime(&time, 0, 0) && time == 1.5f);
        CUfunction function;
        assert(!cuModuleGetFunction(&function, 0, "there") && cuModuleGetFunction(&function, 0, "absent") == CUDA_ERROR_NOT_FOUND);

        unsigned count = 1;
        nvmlProcessInfo_t *processes = guarded(2 * sizeof *processes);
        assert(nvmlDeviceGetComputeRunningProcesses(0, &count, processes + 1) == NVML_ERROR_INSUFFICIENT_SIZE && count == 2);
        assert(!nvmlDeviceGetComputeRunningProcesses(0, &count, processes));
        assert(processes[0].usedGpuMemory == NVML_VALUE_NOT_AVAILABLE && processes[1].pid == 8 && !processes[1].usedGpuMemory);

        size_t nodes;
        CUgraphNode *node = guarded(2 * sizeof *node);
        assert(!cuGraphGetNodes(0, NULL, &nodes) && nodes == 3);
        nodes = 2;
        assert(!cuGraphGetNodes(0, node, &nodes) && nodes == 2 && node[0] && node[1] && node[0] != node[1]);
        assert(!cuModuleGetFunctionCount(&count, 0) && count == 2);

        nvmlFieldValue_t field = {.fieldId = 77};
        assert(!nvmlDeviceGetFieldValues(0, 1, &field) && field.fieldId == 77 && field.value.dVal == 0.25);"#;
    let script = r#"
        [runtime.cudaGetDeviceProperties.outputs.prop]
        name = "GPU \"\u00e9\"\n"
        major = 9
        maxGridSize = [1, 2]
        totalGlobalMem = 80_000_000_000

        [driver]
        cuDeviceGetAttribute = { when.attrib = "CU_DEVICE_ATTRIBUTE_WARP_SIZE", outputs.pi = 0x40 }
        cuEventElapsedTime.outputs.pMilliseconds = 1.5
        cuModuleGetFunction = { when.name = 'absent', status = "CUDA_ERROR_NOT_FOUND" }
        cuGraphGetNodes.outputs.numNodes = 3
        cuModuleEnumerateFunctions.outputs.functions = [16, 32]

        [nvml]
        nvmlDeviceGetFieldValues.outputs.values = [{ value.dVal = 0.25 }]
        [[nvml.nvmlDeviceGetComputeRunningProcesses.outputs.infos]]
        usedGpuMemory = "NVML_VALUE_NOT_AVAILABLE"
        [[nvml.nvmlDeviceGetComputeRunningProcesses.outputs.infos]]
        pid = 8"#;
    Program::of_13_4("", main).run(script).expect(0);
}

#[test]
fn a_scripted_output_stays_within_what_the_caller_gave() {
    let main = r#"
        void **image = guarded(sizeof *image);
        size_t size;
        assert(cuLinkComplete(0, image, &size) == CUDA_ERROR_INVALID_PTX && !memcmp(*image, "a long image", 12));
        char *few = guarded(4);
        assert(!cudaMemcpy(few, 0, 4, cudaMemcpyDeviceToHost) && !memcmp(few, "0123", 4));

        unsigned count = 0;
        assert(!nvmlDeviceGetEncoderSessions(0, &count, NULL) && count == 2);
        assert(!nvmlDeviceGetProcessUtilization(0, guarded(sizeof(nvmlProcessUtilizationSample_t)), &(unsigned){1}, 0));
        nvmlProcessDetailList_t list = {nvmlProcessDetailList_v1};
        assert(nvmlDeviceGetRunningProcessDetailList(0, &list) == NVML_ERROR_INSUFFICIENT_SIZE && list.numProcArrayEntries == 2);
        list.procArray = guarded(2 * sizeof *list.procArray);
        assert(!nvmlDeviceGetRunningProcessDetailList(0, &list) && !list.procArray[1].pid);
        assert(!cuStreamQuery((CUstream)1) && cuStreamQuery((CUstream)0x10));"#;
    let script = r#"
        another_project.its_function.returns = 1
        driver.cuLinkComplete = { status = "CUDA_ERROR_INVALID_PTX", outputs.cubinOut = "a long image" }
        driver.cuStreamQuery = { when.hStream = "0x10", status = "CUDA_ERROR_NOT_READY" }
        runtime.cudaMemcpy.outputs.dst = "0123456789"
        [nvml]
        nvmlDeviceGetEncoderSessions.outputs.sessionCount = 2
        nvmlDeviceGetProcessUtilization.outputs.utilization = [{ pid = 1 }]
        nvmlDeviceGetRunningProcessDetailList.outputs.plist.numProcArrayEntries = 2"#;
    Program::of_13_4("", main).run(script).expect(0);
}

#[test]
fn a_script_means_the_same_however_it_was_saved() {
    let program = Program::of_13_4("", r#"char name[64]; cuDeviceGetName(name, 64, 0); puts(name);"#);
    let script = "# Für Tests\n[driver.cuDeviceGetName]\noutputs.name = \"\"\"\nGPU é\"\"\"\n";
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{script}").encode_utf16().flat_map(bytes))
    };
    let latin_1_comment = [b"# F\xfcr Tests\n", script.as_bytes()].concat();
    for saved in [
        script.trim_end().into(),
        script.replace('\n', "\r\n").into(),
        format!("\u{feff}{script}").into(),
        utf_16(u16::to_le_bytes),
        utf_16(u16::to_be_bytes),
        latin_1_comment,
    ] {
        assert_eq!(program.run(&saved).expect(0).stdout, "GPU é\n", "{saved:?}");
    }
}

#[test]
fn a_mistake_stops_the_program_and_names_its_line() {
    let program = Program::of_13_4("", r#"cuInit(0); nvmlInit(); puts("ran");"#);
    let deep = format!("[driver.cuInit]\nstatus = {}", "[".repeat(100_000));
    for (script, line, message) in [
        ("\n[driver.cuMemAloc]", 2, "has no function `cuMemAloc`"),
        ("[nvmlInit]\nstatus = 1", 1, "`nvmlInit` is not a library"),
        ("[drvier.cuInit]", 1, "`cuInit` is a function of `driver`, not of `drvier`"),
        ("[cuNothing]\nstatus = 1", 2, "`status` needs a library and a function"),
        ("[driver]\nstatus = 1", 2, "`status` needs a library and a function"),
        ("[driver.cuInit]\n\nstatsu = 1", 3, "unknown key `statsu`"),
        ("[driver.cuInit]\nstatus = 'CUDA_ERROR_NOPE'", 2, "has no constant `CUDA_ERROR_NOPE`"),
        ("[driver.cuInit]\nstatus = 'CU_MEMORYTYPE_HOST'", 2, "is not a value of `CUresult`"),
        ("[driver.cuInit]\nstatus = CUDA_SUCCESS", 2, "Put a name or a text in quotes"),
        ("[driver.cuInit]\nstatus = 1.5", 2, "takes an integer"),
        ("[driver.cuInit]\ncall = 0", 2, "from 1 on"),
        ("[driver.cuInit]\noutputs.Flags = 1", 2, "`Flags` is not an output"),
        ("[driver.cuDeviceGetCount]\noutputs.n = 1", 2, "It has: count"),
        ("[driver.cuDeviceGetCount]\noutputs.count = 2147483648", 2, "does not fit in `int`"),
        (
            "[driver.cuDeviceGetCount]\noutputs.count = 99999999999999999999999999999999999999999",
            2,
            "does not fit",
        ),
        ("[nvml.nvmlDeviceGetCount]\noutputs.deviceCount = -1", 2, "does not fit in `unsigned int`"),
        ("[driver.cuDeviceGetUuid]\noutputs.uuid.bytes = '17 bytes are here'", 2, "17 elements do not fit"),
        ("[driver.cuDeviceGetUuid.outputs.uuid]\n\nbites = ''", 3, "has no field `bites`"),
        ("[driver.cuInit]\n[driver.cuInit]", 2, "already defined, on line 1"),
        ("[driver.cuInit]\ncall = 1\ncall = 2", 3, "already set, on line 2"),
        ("[driver.cuInit]\nstatus = 'open\n", 2, "no closing quote"),
        ("[driver.cuInit\n", 1, "no closing `]`"),
        ("[driver.cuInit]\ncall = [1,\n", 2, "no closing `]`"),
        ("[driver.cuInit]\nstatus = \"\\", 2, "invalid escape"),
        ("\0", 1, "a key is expected"),
        ("format = 2", 1, "reads scripts of format 1"),
        (&deep, 2, "nested too deeply"),
    ] {
        let stopped = program.run(script).expect(2).says(&[&format!("script.toml:{line}: "), message]);
        assert_eq!(stopped.stdout, "");
    }
    for (variable, message) in
        [("CYBIND_FAKE_SCRIPT", "cannot read the script"), ("CYBIND_FAKE_LOG", "cannot write the log")]
    {
        run(program.command(&FAKES_13_4, "").env(variable, "/absent/file"))
            .expect(2)
            .says(&[message, "/absent/file"]);
    }
}
