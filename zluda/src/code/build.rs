//! From SPIR-V to a kernel that the device can run.

use super::{LoadError, cache};
use crate::prelude::*;
use crate::settings::settings;
use std::ffi::CString;
use std::time::Instant;
use ze::sys::{STEP_BOUND_EXTENSION, STEP_BOUND_OPTION};

pub struct Compiled {
    pub variant: ptx::Variant,
    /// Arguments are state of the Level Zero kernel, so a launch holds the lock from the first until it is appended.
    pub kernel: Mutex<ze::Kernel>,
}

/// `steps` bounds what one thread executes.
pub fn build(
    device: &Device,
    name: &str,
    mut variant: ptx::Variant,
    launch: &ptx::Launch,
    steps: Option<u32>,
) -> std::result::Result<Compiled, LoadError> {
    let failure = |code, cause: &str| LoadError { code, message: format!("kernel {name}: {cause}") };
    let words = std::mem::take(&mut variant.spirv);
    let bytes = save_if_asked(&words);
    let mut options = options(device.properties(), &variant).map_err(|cause| failure(NotSupported, cause))?;
    let group_size: u32 = variant.dispatch(launch).group_size.iter().product();
    if let Some(steps) = steps.filter(|_| device.ze_context.driver.has_extension(STEP_BOUND_EXTENSION)) {
        let threads_per_item = launch.block.iter().product::<u32>().div_ceil(group_size);
        options += &format!(" {STEP_BOUND_OPTION}{}", steps.saturating_mul(threads_per_item).max(1));
    }
    let entry = CString::new(&*variant.entry).unwrap_or_default();
    let load = |code| ze::Kernel::build(&device.ze_context, &device.ze, code, &entry);
    let compile = |options: &str| {
        let (start, options) = (Instant::now(), CString::new(options).unwrap_or_default());
        let built = ze::Kernel::build(
            &device.ze_context,
            &device.ze,
            ze::Code::SpirV { words: &words, options: &options },
            &entry,
        );
        let (kernel, log) = built.map_err(|error| failure(InvalidPtx, &format!("{}\n{}", error.cause, error.log)))?;
        log::info!("compiled kernel {name} in {:.1?}", start.elapsed());
        log::debug!(
            "options {options:?}, sub-groups of {}, {} bytes spilled\n{log}",
            kernel.sub_group_size,
            kernel.spill_bytes
        );
        match variant.sub_group_size {
            Some(size) if size != kernel.sub_group_size => {
                Err(failure(NotSupported, &format!("the device's compiler cannot give it sub-groups of {size}")))
            }
            _ => Ok(kernel),
        }
    };

    let ze::Properties { name: device_name, model, generation, .. } = device.properties();
    let compiler = format!("{:?}", (device.ze_context.driver.build, device_name, model, generation));
    let key = cache::key([&bytes, options.as_bytes(), compiler.as_bytes()]);
    let binary = cache::load::<Vec<u8>>(key);
    if let Some((kernel, _)) = binary.as_deref().and_then(|binary| load(ze::Code::Native(binary)).ok()) {
        log::debug!("found kernel {name} in the cache");
        return Ok(Compiled { variant, kernel: Mutex::new(kernel) });
    }
    let mut kernel = compile(&options)?;
    if kernel.spill_bytes > 0 {
        // Twice the registers for half the threads, which may no longer be enough for the largest group.
        let largest_group = group_size.max(kernel.max_group_size);
        let roomy = compile(&format!("{options} -ze-opt-large-register-file")).ok();
        if let Some(roomy) =
            roomy.filter(|it| it.spill_bytes < kernel.spill_bytes && it.max_group_size >= largest_group)
        {
            log::debug!("kernel {name} has the large register file");
            kernel = roomy;
        }
    }
    kernel.native_binary().iter().for_each(|binary| cache::store(key, binary));
    Ok(Compiled { variant, kernel: Mutex::new(kernel) })
}

/// Gives the module as bytes.
pub fn save_if_asked(words: &[u32]) -> Vec<u8> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    if let Some(folder) = &settings().spirv_folder {
        let saved = std::fs::create_dir_all(folder).and_then(|()| {
            cache::write_whole(&folder.join(format!("{}.spv", &blake3::hash(&bytes).to_hex()[..32])), &[&bytes])
        });
        saved.unwrap_or_else(|error| log::warn!("cannot write to {}: {error}", folder.display()));
    }
    bytes
}

fn options(device: &ze::Properties, variant: &ptx::Variant) -> std::result::Result<String, &'static str> {
    // Approximate PTX has its own instructions.
    let mut options = String::from("-ze-fp32-correctly-rounded-divide-sqrt");
    if !variant.has_pointer_arguments() {
        options += " -ze-opt-greater-than-4GB-buffer-required";
    }
    if variant.flushes_subnormals {
        options += " -ze-denorms-are-zero";
    }
    if variant.uses_f64 && !device.f64 {
        // Intel emulates f64 from Arc A on. On earlier GPUs forced emulation is known to hang.
        if device.generation < (12, 55) {
            return Err("it uses f64, which this GPU lacks and its driver cannot emulate");
        }
        options += " -ze-fp64-gen-emu";
    }
    Ok(options)
}
