//! One entry point on one device: its attributes, and the variants of it that have been compiled.

use super::{Compiled, LoadError, build, cache};
use crate::device::{DEFAULT_SHARED_BYTES, MAX_THREADS};
use crate::os;
use crate::prelude::*;
use crate::settings::settings;
use ptx::Specialisation;
use std::ffi::CString;

/// Only the first half of them may depend on the formats of textures.
const MAX_TUNED_VARIANTS: usize = 8;
/// How many variants with different guards the cache keeps for one block shape.
const CACHE_SLOTS: usize = 8;

pub struct Kernel {
    pub name: CString,
    pub carve_out: AtomicI32,
    ptx: Arc<ptx::Module>,
    digest: blake3::Hash,
    pub(super) index: usize,
    device: &'static Device,
    resources: OnceLock<std::result::Result<ptx::Resources, LoadError>>,
    /// Negative until the application sets it.
    dynamic_shared_limit: AtomicI32,
    variants: RwLock<Vec<Arc<Compiled>>>,
    /// Threads that need the same new variant compile it once.
    compiling: Mutex<()>,
}

impl Kernel {
    pub(super) fn new(ptx: Arc<ptx::Module>, digest: blake3::Hash, index: usize, device: &'static Device) -> Self {
        Self {
            name: CString::new(&*ptx.kernels()[index].name).unwrap_or_default(),
            carve_out: (-1).into(),
            ptx,
            digest,
            index,
            device,
            resources: OnceLock::new(),
            dynamic_shared_limit: (-1).into(),
            variants: RwLock::default(),
            compiling: Mutex::default(),
        }
    }

    pub fn signature(&self) -> &ptx::Signature {
        &self.ptx.kernels()[self.index]
    }

    fn analysis(&self) -> &std::result::Result<ptx::Resources, LoadError> {
        self.resources.get_or_init(|| {
            let key = self.cache_key("resources");
            let analyse = || Ok(os::on_own_thread(|| self.ptx.resources(self.index))??);
            cache::load(key).map_or_else(|| analyse().inspect(|found| cache::store(key, found)), Ok)
        })
    }

    /// Fails for a kernel that can never run.
    pub fn check(&self) -> Result {
        self.analysis().as_ref().map(drop).map_err(LoadError::report)
    }

    /// A kernel that can never run uses nothing. Libraries ask before they launch, and if the question failed, there
    /// would be no launch to refuse.
    pub fn resources(&self) -> ptx::Resources {
        self.analysis().as_ref().copied().unwrap_or_default()
    }

    fn cache_key(&self, question: impl std::fmt::Debug) -> blake3::Hash {
        cache::key([&self.digest.as_bytes()[..], format!("{} {question:?}", self.index).as_bytes()])
    }

    pub fn max_threads(&self) -> u32 {
        self.signature().max_threads.map_or(MAX_THREADS, |threads| threads.min(MAX_THREADS))
    }

    pub fn max_dynamic_shared_bytes(&self) -> u32 {
        let by_default = DEFAULT_SHARED_BYTES.saturating_sub(self.resources().static_shared_bytes);
        self.dynamic_shared_limit.load(Relaxed).try_into().unwrap_or(by_default)
    }

    pub fn set_max_dynamic_shared_bytes(&self, bytes: i32) -> Result {
        let room = self.device.max_shared_bytes().saturating_sub(self.resources().static_shared_bytes);
        valid(u32::try_from(bytes).is_ok_and(|bytes| bytes <= room))
            .map(|()| self.dynamic_shared_limit.store(bytes, Relaxed))
    }

    /// How many blocks one core is sure to run at the same time. Zero if such a block cannot be launched.
    pub fn resident_blocks(&self, threads: u32, dynamic_shared_bytes: usize) -> u32 {
        if threads > self.max_threads() || dynamic_shared_bytes > self.max_dynamic_shared_bytes() as usize {
            return 0;
        }
        self.device.resident_blocks(threads, self.resources().static_shared_bytes + dynamic_shared_bytes as u32)
    }

    pub fn code_for(&self, launch: &ptx::Launch) -> Result<Arc<Compiled>> {
        let existing = || self.variants.read().iter().find(|code| code.variant.accepts(launch)).cloned();
        if let Some(code) = existing() {
            return Ok(code);
        }
        let _alone = self.compiling.lock();
        if let Some(code) = existing() {
            return Ok(code);
        }
        let code = Arc::new(os::on_own_thread(|| self.compile(launch))?.map_err(|error| error.report())?);
        self.variants.write().push(code.clone());
        Ok(code)
    }

    fn compile(&self, launch: &ptx::Launch) -> std::result::Result<Compiled, LoadError> {
        let (target, name) = (&self.device.target, &self.signature().name);
        let variants = self.variants.read().len();
        let tuned = variants < MAX_TUNED_VARIANTS;
        let steps = self.resources().steps.filter(|_| tuned);
        let mut keys = (0..CACHE_SLOTS).map(|slot| self.cache_key((target, tuned.then_some(launch.block), slot)));
        let mut vacant = None;
        for key in keys.clone() {
            match cache::load::<ptx::Variant>(key) {
                Some(variant) if !variant.accepts(launch) => {}
                cached => match cached.map(|variant| build::build(self.device, name, variant, launch, steps)) {
                    Some(Ok(code)) => return Ok(code),
                    _ => _ = vacant.get_or_insert(key),
                },
            }
        }

        let translate = |how| {
            log::info!("translating kernel {name} ({how:?})");
            let texture_format = if variants < MAX_TUNED_VARIANTS / 2 { launch.texture_format } else { |_| None };
            let compile =
                |target| self.ptx.compile(self.index, target, &ptx::Launch { texture_format, ..*launch }, how);
            // Where the CPU stands in for a GPU, what that would really get differs a little, and needs checking too.
            if let Some(named) = settings().target.as_ref().filter(|_| settings().spirv_folder.is_some()) {
                build::save_if_asked(&compile(named)?.spirv);
            }
            compile(target)
        };
        let key = vacant.or(keys.next_back());
        let build = |variant: ptx::Variant| {
            build::build(self.device, name, variant.clone(), launch, steps)
                .inspect(|_| key.into_iter().for_each(|key| cache::store(key, &variant)))
        };
        let mut ways = [Specialisation::Tuned, Specialisation::General];
        ways.rotate_left((!tuned).into());
        build(translate(ways[0])?).or_else(|error| {
            log::info!("trying {:?} code instead: {}", ways[1], error.message);
            build(translate(ways[1])?)
        })
    }
}
