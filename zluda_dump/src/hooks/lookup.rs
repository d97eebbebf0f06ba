//! Keeps the recorder between the program and the functions that the driver hands out by address.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use cuda_api::export_tables::{self, DeviceIdentity, Handshake, Table};
use cuda_api::*;
use cuda_client::{Api, Context, check};

use crate::call::Call;
use crate::exports;
use crate::recorder::Recorder;

/// The release whose headers our table of entry points comes from. A later one may have signatures that we lack.
const NEWEST_KNOWN: i32 = CUDA_VERSION as i32;

pub unsafe fn cuGetProcAddress(
    call: &Call,
    name: *const c_char,
    out: *mut *mut c_void,
    version: i32,
    flags: u64,
) -> CUresult {
    call.forward_and(|| {
        // SAFETY: by this module's rule.
        let (name, out) = unsafe { (CStr::from_ptr(name).to_str().ok()?, out.as_mut().filter(|out| !out.is_null())?) };
        let index =
            find_entry_point(name, version, flags == u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)).ok()?;
        let real = &call.recorder.functions[index];
        if version <= NEWEST_KNOWN {
            let _ = real.compare_exchange(0, *out as usize, Relaxed, Relaxed);
        } else if real.load(Relaxed) != *out as usize {
            return None;
        }
        *out = exports::address_of(index);
        Some(())
    })
}

pub unsafe fn cuGetProcAddress_v2(
    call: &Call,
    name: *const c_char,
    out: *mut *mut c_void,
    version: i32,
    flags: u64,
    _: *mut CUdriverProcAddressQueryResult,
) -> CUresult {
    // SAFETY: by this module's rule.
    unsafe { cuGetProcAddress(call, name, out, version, flags) }
}

/// CUDA 11's runtime loads modules through a private table, so the program gets a copy with those slots hooked. The
/// handshake covers that table's address, and must therefore be answered here too. All other tables are the driver's.
struct Tables {
    real_runtime: &'static [usize],
    runtime: Vec<usize>,
    check: Vec<usize>,
}

static TABLES: OnceLock<Option<Tables>> = OnceLock::new();

impl Tables {
    fn copy(api: &Api) -> Option<Self> {
        let real = |table: Table, least_words: usize| {
            let (mut start, id) = (std::ptr::null(), CUuuid { bytes: table.id().map(|byte| byte as _) });
            // SAFETY: these tables start with their size in bytes, and last for good.
            unsafe {
                check(api.cuGetExportTable(&mut start, &id), "").ok()?;
                let words = *start.cast::<usize>().as_ref()? / size_of::<usize>();
                (words >= least_words).then(|| std::slice::from_raw_parts(start.cast::<usize>(), words))
            }
        };
        let real_runtime = real(Table::Runtime, 7)?;
        let (mut runtime, mut check) = (real_runtime.to_vec(), real(Table::Check, 2)?.to_vec());
        runtime[1] = load_module::<1> as *const () as usize;
        runtime[6] = load_module::<6> as *const () as usize;
        check[1] = handshake as *const () as usize;
        Some(Self { real_runtime, runtime, check })
    }

    /// A function in a table is only called after the table was given out.
    fn given() -> Option<(&'static Self, &'static Recorder)> {
        TABLES.get()?.as_ref().zip(Recorder::get())
    }
}

pub unsafe fn cuGetExportTable(call: &Call, out: *mut *const c_void, id: *const CUuuid) -> CUresult {
    // SAFETY: by this module's rule.
    let id = unsafe { id.as_ref() }.map_or([0; 16], |id| id.bytes.map(|byte| byte as u8));
    let (table, result) = (Table::from_id(id), call.forward_about(&format!("{:032x}", u128::from_be_bytes(id))));
    if result == CUDA_SUCCESS
        && matches!(table, Some(Table::Runtime | Table::Check))
        && let Some(tables) = TABLES.get_or_init(|| Tables::copy(call.recorder.api))
    {
        let ours = if table == Some(Table::Runtime) { &tables.runtime } else { &tables.check };
        // SAFETY: by this module's rule.
        unsafe { *out = ours.as_ptr().cast() };
    }
    result
}

/// Slot 1 has only the first two parameters. Passing on three more words does it no harm.
unsafe extern "system" fn load_module<const SLOT: usize>(
    module: *mut CUmodule,
    image: *const c_void,
    a: usize,
    b: usize,
    c: usize,
) -> CUresult {
    type Load = unsafe extern "system" fn(*mut CUmodule, *const c_void, usize, usize, usize) -> CUresult;
    let Some((tables, recorder)) = Tables::given() else { return CUDA_ERROR_NO_DEVICE };
    // SAFETY: that is the slot's type, and the arguments are the runtime's.
    unsafe {
        let real = || std::mem::transmute::<usize, Load>(tables.real_runtime[SLOT])(module, image, a, b, c);
        Call::run(recorder, "private_load_module", &[], &real, &|call| super::cuModuleLoadData(call, module, image))
    }
}

extern "system" fn handshake(challenge: u32, unix_seconds: u64, out: &mut [u8; 16]) -> CUresult {
    let answer = || {
        let (tables, recorder) = Tables::given()?;
        let (mut version, mut count) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe {
            check(recorder.api.cuDriverGetVersion(&mut version), "").ok()?;
            check(recorder.api.cuDeviceGetCount(&mut count), "").ok()?;
        }
        let handshake = Handshake {
            driver_version: version as u32,
            challenge,
            process: std::process::id(),
            thread: export_tables::current_thread(),
            addresses: [tables.runtime.as_ptr() as usize, tables.check.as_ptr() as usize, tables.check[1]],
            unix_seconds,
            devices: &(0..count).map(|device| identity(recorder.api, device)).collect::<Option<Vec<_>>>()?,
        };
        Some(handshake.answer())
    };
    answer().map(|answer| *out = answer).map_or(CUDA_ERROR_UNKNOWN, |()| CUDA_SUCCESS)
}

fn identity(api: &'static Api, device: CUdevice) -> Option<DeviceIdentity> {
    let (mut uuid, context) = (CUuuid::default(), Context { api, device, handle: CUcontext::default() });
    // SAFETY: the pointer is to a local.
    check(unsafe { api.cuDeviceGetUuid(&mut uuid, device) }, "").ok()?;
    let pci = [CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID];
    let [domain, bus, slot] = pci.map(|attribute| context.attribute(attribute).ok());
    Some(DeviceIdentity { uuid: uuid.bytes.map(|byte| byte as u8), pci: [domain?, bus?, slot?] })
}
