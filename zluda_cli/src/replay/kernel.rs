//! Loads and launches recorded code.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};

use anyhow::{Context as _, Result, ensure};
use cuda_api::*;
use cuda_client::{Context, Module, check};
use dump_format::{Launch, Shape};
use ptx::{Signature, Specialisation, Target};

/// What marks PTX whose memory may hold addresses that a dump cannot carry over.
const CAVEATS: [(&str, &str); 2] = [
    (") malloc", " (its module uses the device heap, which a dump lacks, so the kernel may be right)"),
    (
        ".callprototype",
        " (its module calls through pointers, which differ between drivers, so the kernel may be right)",
    ),
];

pub struct Code {
    /// To be said with a difference. It is usually empty.
    pub caveat: &'static str,
    context: Context,
    loaded: Module,
    module: ptx::Module,
    /// By kernel.
    uses_f64: Vec<OnceCell<bool>>,
    /// For each variable whose initialiser holds addresses: their offsets, and the values that this driver gave them.
    pub initial_addresses: HashMap<String, Vec<(u64, u64)>>,
}

impl Code {
    pub fn load(context: Context, texts: Vec<String>) -> Result<Self> {
        let module = ptx::Module::link(texts.clone())?;
        let loaded = match &texts[..] {
            [text] => context.load(text)?,
            texts => context.load_image(&link(context, texts)?)?,
        };
        let applies = |(mark, _): &(&str, &str)| texts.iter().any(|text| text.contains(mark));
        let caveat = CAVEATS.into_iter().find(applies).map_or("", |(_, caveat)| caveat);
        let uses_f64 = vec![OnceCell::new(); module.kernels().len()];
        let mut code = Self { caveat, context, loaded, module, uses_f64, initial_addresses: HashMap::new() };
        let variables = &code.module.data().variables;
        for place in code.module.data().address_offsets() {
            let variable = &variables[variables.partition_point(|variable| variable.offset <= place) - 1];
            if let Some((address, _)) = code.variable(&variable.name) {
                let (offset, mut value) = (place - variable.offset, 0u64);
                // SAFETY: the size is that of the local.
                check(unsafe { context.api.cuMemcpy(&raw mut value as u64, address + offset, 8) }, "cuMemcpy")?;
                code.initial_addresses.entry(variable.name.clone()).or_default().push((offset, value));
            }
        }
        Ok(code)
    }

    /// Its address and size.
    pub fn variable(&self, name: &str) -> Option<(u64, u64)> {
        let (name, mut address, mut size) = (CString::new(name).ok()?, 0, 0);
        // SAFETY: the name ends in NUL, and the other pointers are to locals.
        let found = unsafe {
            self.context.api.cuModuleGetGlobal_v2(&mut address, &mut size, self.loaded.handle, name.as_ptr())
        };
        (found == CUDA_SUCCESS).then_some((address, size as u64))
    }

    fn find(&self, launch: &Launch) -> Result<(usize, &Signature)> {
        let index = self.module.find_kernel(&launch.kernel).context("the dump's PTX lacks this kernel")?;
        Ok((index, &self.module.kernels()[index]))
    }

    pub fn launch(&self, launch: &Launch, parameters: &mut [u8]) -> Result<()> {
        let ((_, signature), api) = (self.find(launch)?, self.context.api);
        ensure!(parameters.len() == signature.parameter_bytes as usize, "the dump's parameters do not fit the kernel");
        let places = signature.parameters.iter().map(|parameter| parameter.offset as usize);
        let mut pointers: Vec<*mut c_void> = places.map(|offset| parameters[offset..].as_ptr() as _).collect();
        let (function, pointers) = (self.loaded.kernel(&launch.kernel)?.handle, pointers.as_mut_ptr());
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], dynamic_shared_bytes: shared, cooperative } = launch.shape;
        let (room, stream) = (CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUstream::default());
        // SAFETY: the arguments follow the kernel's signature, and lead to the memory that it was recorded with.
        unsafe {
            check(api.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, launch.stack_bytes as usize), "cuCtxSetLimit")?;
            check(api.cuFuncSetAttribute(function, room, shared as i32), "asking for its shared memory")?;
            let status = if cooperative {
                api.cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, pointers)
            } else {
                api.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, pointers, null_mut())
            };
            check(status, "the launch")
        }
    }

    /// On a device without fast f64, the compiler uses it only where the PTX does.
    pub fn uses_f64(&self, launch: &Launch) -> bool {
        let Shape { grid, block, dynamic_shared_bytes, .. } = launch.shape;
        let (parameters, stack_bytes) = (&launch.parameters, launch.stack_bytes as u32);
        let shape = ptx::Launch { grid, block, dynamic_shared_bytes, parameters, stack_bytes, ..Default::default() };
        let compile =
            |kernel| self.module.compile(kernel, &Target::named("dg2")?, &shape, Specialisation::General).ok();
        let uses_f64 =
            |kernel: usize| *self.uses_f64[kernel].get_or_init(|| compile(kernel).is_some_and(|it| it.uses_f64));
        self.module.find_kernel(&launch.kernel).is_some_and(uses_f64)
    }
}

fn link(context: Context, texts: &[String]) -> Result<Vec<u8>> {
    let (api, mut state, mut image, mut size) = (context.api, CUlinkState::default(), null_mut(), 0);
    // SAFETY: each text is as long as its size says, and the image is copied while the linker lives.
    unsafe {
        check(api.cuLinkCreate_v2(0, null_mut(), null_mut(), &mut state), "cuLinkCreate")?;
        for text in texts {
            let (text, size, none) = (CString::new(&**text)?, text.len() + 1, null_mut());
            let added =
                api.cuLinkAddData_v2(state, CU_JIT_INPUT_PTX, text.as_ptr() as _, size, null(), 0, null_mut(), none);
            check(added, "cuLinkAddData")?;
        }
        check(api.cuLinkComplete(state, &mut image, &mut size), "cuLinkComplete")?;
        let image = std::slice::from_raw_parts(image.cast(), size).to_vec();
        check(api.cuLinkDestroy(state), "cuLinkDestroy").map(|()| image)
    }
}
