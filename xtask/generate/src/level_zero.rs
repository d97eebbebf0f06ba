//! The part of Level Zero that the project uses.

use crate::header::Header;
use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::Path;

/// Each dispatch table, and the functions used from it. `@n` marks one that came with version 1.n.
const FUNCTIONS: [(&str, &str); 13] = [
    ("Global", "Init InitDrivers@10"),
    ("Driver", "Get GetApiVersion GetProperties GetExtensionProperties"),
    (
        "Device",
        "Get GetProperties GetComputeProperties GetModuleProperties GetCommandQueueGroupProperties \
         GetMemoryProperties GetMemoryAccessProperties GetCacheProperties CanAccessPeer PciGetPropertiesExt@3",
    ),
    ("Context", "Create Destroy"),
    (
        "CommandList",
        "CreateImmediate Destroy HostSynchronize@6 AppendBarrier AppendMemoryCopy AppendMemoryCopyRegion \
         AppendMemoryFill AppendMemoryPrefetch AppendWaitOnEvents AppendWriteGlobalTimestamp AppendLaunchKernel \
         AppendLaunchCooperativeKernel",
    ),
    ("EventPool", "Create Destroy"),
    ("Event", "Create Destroy HostSynchronize HostReset"),
    ("Module", "Create Destroy GetNativeBinary"),
    ("ModuleBuildLog", "Destroy GetString"),
    (
        "Kernel",
        "Create Destroy SetGroupSize SetArgumentValue SetIndirectAccess GetProperties SuggestMaxCooperativeGroupCount",
    ),
    ("Mem", "AllocDevice AllocHost AllocShared Free GetIpcHandle OpenIpcHandle CloseIpcHandle"),
    ("PhysicalMem", "Create Destroy GetProperties@15"),
    ("VirtualMem", "Reserve Free QueryPageSize Map Unmap SetAccessAttribute"),
];

/// Structures that are only reached through `pNext`, and flags, which functions take as integers.
const TYPES: &str = "ze_(float_atomic_ext_properties|device_ip_version_ext|relaxed_allocation_limits_exp_desc\
    |external_memory_(export_desc|export_fd|import_fd)\
    |external_memmap_sysmem_ext_desc|(init|init_driver_type|command_queue|command_queue_group_property|device_property\
    |device_module|device_fp|device_fp_atomic_ext|memory_access_cap|event_pool|event_scope|kernel_indirect_access\
    |relaxed_allocation_limits_exp|external_memory_type)_flag)_t";

const TABLE: &str = "\
/// Calls the macro `$callback` with every function, by dispatch table. Each returns `ze_result_t`, and is written
///
/// ```text
/// fn symbol(name: Type, ...) [slot in the table, first minor version];
/// ```
#[macro_export]
macro_rules! functions {
    ($callback:ident) => { $callback! {
";

pub fn generate(include: &Path) -> Result<(String, String)> {
    let read = |functions: &str, types: &str| {
        let builder = bindgen::builder().header_contents("all.h", "#include <level_zero/ze_ddi.h>");
        let builder = builder.clang_arg(format!("-I{}", include.display()));
        Header::read(builder.allowlist_function(functions).allowlist_type(types))
    };
    let everything = read("ze.*", "ze_.*_dditable_t")?;
    let parameters = everything.functions();
    let (mut symbols, mut out) = (Vec::new(), String::from(TABLE));
    for (table, functions) in FUNCTIONS {
        let layout = format!("ze{table}dditablet").to_lowercase();
        let (_, slots) = everything.structs().find(|(name, _)| name.replace('_', "") == layout).context(table)?;
        writeln!(out, "        zeGet{table}ProcAddrTable {{")?;
        for function in functions.split_whitespace() {
            let (function, minor) = function.split_once('@').unwrap_or((function, "0"));
            let symbol = format!("ze{}{function}", table.trim_start_matches("Global"));
            let slot = slots.iter().position(|slot| slot[3..] == *function).context(function)?;
            writeln!(out, "            fn {symbol}({}) [{slot}, {minor}];", parameters[&symbol])?;
            symbols.push(symbol);
        }
        writeln!(out, "        }}")?;
    }
    Ok((read(&symbols.join("|"), TYPES)?.types()?, out + "    } };\n}\n"))
}
