//! NVIDIA's Python packages start on the fakes. The tests of `cybind-gpu` have cudarc.

use std::process::Command;

use tempfile::TempDir;
use test_support::fakes::{self, Fakes};
use test_support::run;

const PROGRAM: &str = r#"
import pynvml
from cuda.bindings import driver

def value(result):
    assert result[0] == driver.CUresult.CUDA_SUCCESS, result
    return result[-1]

value(driver.cuInit(0))
value(driver.cuCtxSetCurrent(value(driver.cuDevicePrimaryCtxRetain(value(driver.cuDeviceGet(0))))))
print(value(driver.cuDriverGetVersion()), *(driver.cuMemAlloc(1024)[0].name for _ in range(4)))

pynvml.nvmlInit()
device = pynvml.nvmlDeviceGetHandleByIndex(0)
print(pynvml.nvmlSystemGetCudaDriverVersion(), pynvml.nvmlSystemGetDriverVersion(), pynvml.nvmlDeviceGetName(device))
try:
    pynvml.nvmlDeviceGetPowerUsage(device)
except pynvml.NVMLError_GpuIsLost:
    print("lost")
"#;

const SCRIPT: &str = "
driver.cuMemAlloc = { call = 3, status = 'CUDA_ERROR_OUT_OF_MEMORY' }
nvml.nvmlDeviceGetPowerUsage.status = 'NVML_ERROR_GPU_IS_LOST'";

#[test]
#[ignore = "needs pip, and downloads NVIDIA's Python packages"]
fn cuda_bindings_and_nvidia_ml_py_see_the_release_and_a_scripted_failure() {
    // The drivers are those that NVIDIA shipped with these patches.
    for (bindings, release, version, driver) in [
        ("12.9.*", "12.2.2", 12020, "535.104.05"),
        ("12.9.*", "12.2.0", 12020, "535.54.03"),
        ("13.3.1", "13.0.0", 13000, "580.65.06"),
    ] {
        let folder = TempDir::new().unwrap();
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-compile", "--target"]).arg(folder.path());
        run(pip.args([&format!("cuda-bindings=={bindings}"), "nvidia-ml-py"])).expect(0);

        let (fakes, mut python) = (Fakes::build(release, "driver,nvml"), Command::new("python3"));
        python.args(["-c", PROGRAM]).env("PYTHONPATH", folder.path());
        fakes::configure(&mut python, fakes.path(), SCRIPT, folder.path());
        let statuses = "CUDA_SUCCESS CUDA_SUCCESS CUDA_ERROR_OUT_OF_MEMORY CUDA_SUCCESS";
        let expected = format!("{version} {statuses}\n{version} {driver} cybind fake GPU\nlost\n");
        assert_eq!(run(&mut python).expect(0).stdout, expected);
    }
}
