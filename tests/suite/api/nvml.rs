//! NVML. Its statuses are those that NVIDIA's gave.

use super::*;
use cuda_client::Api;

const UNINITIALISED: u32 = 1;
const INVALID_ARGUMENT: u32 = 2;
const NOT_SUPPORTED: u32 = 3;
const NOT_FOUND: u32 = 6;
const TOO_SMALL: u32 = 7;

/// Every function that is tested takes up to three integers or pointers.
fn nvml<const N: usize>(name: &str, arguments: [usize; N]) -> u32 {
    let library = Api::open(&tests::library().with_file_name("libnvidia-ml.so.1")).unwrap().library();
    let [a, b, c] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the C ABI ignores extra arguments, and the tests pass room for each result.
    unsafe { library.get::<extern "C" fn(usize, usize, usize) -> u32>(name.as_bytes()).unwrap()(a, b, c) }
}

fn answer<T: Default>(name: &str, subject: usize) -> T {
    let mut result = T::default();
    assert_eq!(nvml(name, [subject, pointer(&mut result) as usize]), 0, "{name}");
    result
}

fn string(name: &str, device: usize) -> CString {
    let mut bytes = [0_u8; 96];
    assert_eq!(nvml(name, [device, pointer(&mut bytes) as usize, 96]), 0, "{name}");
    CStr::from_bytes_until_nul(&bytes).unwrap().into()
}

#[test]
fn it_describes_the_drivers_device() {
    fresh(|| {
        expect!(nvml("nvmlInit_v2", []), 0);
        let device: usize = answer("nvmlDeviceGetHandleByIndex_v2", 0);
        expect!(string("nvmlDeviceGetName", device), text(&tests::context().device_name().unwrap()));
        let uuid = string("nvmlDeviceGetUUID", device);
        expect!(answer::<usize>("nvmlDeviceGetHandleByUUID", uuid.as_ptr() as usize), device);
        let pci: [u32; 17] = answer("nvmlDeviceGetPciInfo_v3", device);
        expect!(pci[5] as i32, attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
        expect!(answer::<usize>("nvmlDeviceGetHandleByPciBusId_v2", pci[9..].as_ptr() as usize), device);

        let [_, _, used_before]: [u64; 3] = answer("nvmlDeviceGetMemoryInfo", device);
        zeroed(8 << 20);
        let [total, free, used]: [u64; 3] = answer("nvmlDeviceGetMemoryInfo", device);
        expect!((used >= used_before + (8 << 20), free + used), (true, total));
        if ours() {
            expect!(nvml("nvmlDeviceGetTemperature", [device, 0, unused::<u32>() as usize]), NOT_SUPPORTED);
        }
    });
}

#[test]
fn it_checks_its_arguments_and_leaves_cuda_alone() {
    cold(Isolated::default().env("CUDA_VISIBLE_DEVICES", ""), || {
        let room = unused::<[u64; 16]>() as usize;
        expect!([nvml("nvmlDeviceGetCount_v2", [room]), nvml("nvmlShutdown", [])], [UNINITIALISED; 2]);
        expect!(nvml("nvmlInit_v2", []), 0);
        statuses!(cuDeviceGetCount(unused()) => CUDA_ERROR_NOT_INITIALIZED);
        let device = answer("nvmlDeviceGetHandleByIndex_v2", 0);
        expect!(nvml("nvmlDeviceGetHandleByIndex_v2", [99, room]), INVALID_ARGUMENT);
        expect!(nvml("nvmlDeviceGetCount_v2", [0]), INVALID_ARGUMENT);
        expect!(nvml("nvmlDeviceGetName", [device, 0, 96]), INVALID_ARGUMENT);
        expect!(nvml("nvmlDeviceGetName", [device, room, 3]), TOO_SMALL);
        let nobody = c"GPU-00000000-0000-0000-0000-000000000000".as_ptr() as usize;
        expect!(nvml("nvmlDeviceGetHandleByUUID", [nobody, room]), NOT_FOUND);
        expect!([nvml("nvmlShutdown", []), nvml("nvmlDeviceGetCount_v2", [room])], [0, UNINITIALISED]);
    });
}
