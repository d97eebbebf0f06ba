//! Our side of the private tables that NVIDIA's runtime needs.

use super::exports::enter;
use crate::context::Stored;
use crate::prelude::*;
use crate::{api, driver};
use export_tables::{DeviceIdentity, Handshake, Table};
use std::sync::LazyLock;

static TABLES: LazyLock<[Vec<usize>; 7]> = LazyLock::new(|| Table::all().map(build));

pub fn export_table(id: [u8; 16]) -> Result<*const c_void> {
    let table = Table::from_id(id).ok_or(InvalidValue);
    log::debug!("export table {:032x}: {table:?}", u128::from_be_bytes(id));
    // Each of those libraries begins with one of these.
    if matches!(table, Ok(Table::Runtime | Table::ThreadContext) | Err(_)) {
        super::closed_libraries::refuse_as_caller()?;
    }
    Ok(TABLES[table? as usize].as_ptr().cast())
}

fn build(table: Table) -> Vec<usize> {
    macro_rules! unknown {
        ($($slot:literal)*) => { [$(unknown_slot::<$slot> as *const ()),*] };
    }
    let mut words = unknown!(0 1 2 3 4 5 6 7 8 9 10 11 12)[..table.words()].to_vec();
    let known: &[(usize, *const ())] = match table {
        Table::Runtime => {
            &[(1, load_module as _), (2, primary_context as _), (6, load_module as _), (7, zero as _), (12, zero as _)]
        }
        Table::Hooks => &[(2, hooks::<1024> as _), (6, hooks::<14> as _)],
        Table::ContextStorage => &[(0, store as _), (1, forget as _), (2, recall as _)],
        Table::Check => &[(1, handshake as _)],
        Table::ContextQueries => &[(2, context_kind as _), (3, zero as _)],
        Table::ThreadStorage | Table::ThreadContext => &[],
    };
    known.iter().for_each(|&(slot, function)| words[slot] = function);
    if table.starts_with_size() {
        words[0] = size_of_val(&words[..]) as _;
    }
    words.into_iter().map(|word| word as usize).collect()
}

extern "system" fn unknown_slot<const SLOT: usize>() -> CUresult {
    log::warn!("slot {SLOT} of an export table is not implemented");
    CUDA_ERROR_NOT_SUPPORTED
}

extern "system" fn zero() -> CUresult {
    CUDA_SUCCESS
}

extern "system" fn primary_context(out: &mut CUcontext, device: CUdevice) -> CUresult {
    enter("primary context", true, &mut || Device::get(device).map(|device| *out = device.primary.handle))
}

unsafe extern "system" fn load_module(out: &mut CUmodule, wrapper: *const c_void) -> CUresult {
    // SAFETY: the runtime passes a fatbin's wrapper.
    enter("load module", true, &mut || unsafe { api::cuModuleLoadData(out, wrapper) })
}

/// Switches by which a tool could ask to be called. Ours are all off.
extern "system" fn hooks<const COUNT: usize>(array: &mut *const AtomicU64, count: &mut usize) {
    static SWITCHES: [[AtomicU64; 1024]; 2] = [const { [const { AtomicU64::new(0) }; _] }; _];
    (*array, *count) = (SWITCHES[usize::from(COUNT < 1024)].as_ptr(), COUNT);
}

extern "system" fn context_kind(_: CUcontext, kind: &mut u32) -> CUresult {
    *kind = 0;
    CUDA_SUCCESS
}

extern "system" fn store(
    context: CUcontext,
    key: usize,
    value: usize,
    destructor: Option<extern "C" fn(CUcontext, usize, usize)>,
) -> CUresult {
    forget(context, key);
    Error::code(
        current::or_given(context).map(|context| context.storage.lock().push(Stored { key, value, destructor })),
    )
}

extern "system" fn forget(context: CUcontext, key: usize) -> CUresult {
    Error::code(current::or_given(context).map(|context| context.storage.lock().retain(|stored| stored.key != key)))
}

extern "system" fn recall(out: &mut usize, context: CUcontext, key: usize) -> CUresult {
    let find = |context: Arc<Context>| context.storage.lock().iter().find(|stored| stored.key == key).copied();
    let context = current::or_given(context).map_err(|_| InvalidContext);
    Error::code(context.and_then(|context| find(context).ok_or(InvalidHandle)).map(|stored| *out = stored.value))
}

extern "system" fn handshake(challenge: u32, unix_seconds: u64, out: &mut [u8; 16]) -> CUresult {
    enter("handshake", true, &mut || {
        let identity = |device: &Device| DeviceIdentity {
            uuid: device.properties().uuid,
            pci: device.properties().pci.map(|number| number as i32),
        };
        let [runtime, check] = [Table::Runtime, Table::Check].map(|table| &TABLES[table as usize]);
        let handshake = Handshake {
            driver_version: driver::VERSION as u32,
            challenge,
            process: std::process::id(),
            thread: export_tables::current_thread(),
            addresses: [runtime.as_ptr() as usize, check.as_ptr() as usize, check[1]],
            unix_seconds,
            devices: &driver::devices()?.iter().map(identity).collect::<Vec<_>>(),
        };
        *out = handshake.answer();
        Ok(())
    })
}
