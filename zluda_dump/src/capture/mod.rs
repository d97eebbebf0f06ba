//! Captures a launch: with the device idle and other threads held back, it records the memory that the kernel can
//! reach, lets it run, and records that memory again.

mod idle;
mod memory;

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use cuda_api::*;
use cuda_client::{Context, check};
use dump_format::{Buffer, Launch, Outcome, Record, Shape, settings};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use regex_lite::Regex;

use crate::call::Call;
use crate::code::{Code, Kernel, Owner};
use crate::recorder::{Recorder, setting};
use crate::summary::Section;
use memory::{Memory, Region, Search};

const UNWRITABLE: &str = "the dump cannot be written";
/// Calls that start with one of these could spoil a capture in another thread.
const HELD_BACK: [&str; 5] = ["cuMem", "cuGraphLaunch", "cuStreamBegin", "cuStreamWrite", "cuStreamBatch"];

pub struct Capturer {
    pub memory: Mutex<Memory>,
    /// The streams on which a graph is being built. Waiting for the device would invalidate it.
    pub graph_streams: Mutex<Vec<CUstream>>,
    kernels: Regex,
    limit_bytes: u64,
    patience: Duration,
    launches: AtomicU64,
    /// A capture has it to itself.
    turn: RwLock<Turn>,
    has_running: AtomicBool,
}

#[derive(Default)]
struct Turn {
    waiter: idle::Waiter,
    running: Option<Running>,
}

/// A launch whose outcome is yet to be recorded.
struct Running {
    context: Context,
    number: u64,
    kernel: String,
    buffers: Vec<(u64, u64)>,
    start: Instant,
}

pub struct Request {
    pub function: CUfunction,
    pub shape: Shape,
    pub has_clusters: bool,
    pub pointers: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

impl Capturer {
    pub fn new() -> Result<Self> {
        let text = |name| setting(name).map(|value| value.to_string_lossy().into_owned());
        let number = |name, default: u32| text(name).map_or(Ok(default), |text| text.parse()).context(name);
        Ok(Self {
            memory: Mutex::default(),
            graph_streams: Mutex::default(),
            kernels: Regex::new(&text(settings::KERNELS).unwrap_or_default()).context(settings::KERNELS)?,
            limit_bytes: u64::from(number(settings::LIMIT, settings::DEFAULT_LIMIT_MEBIBYTES)?) << 20,
            patience: Duration::from_secs(number(settings::WAIT, settings::DEFAULT_WAIT_SECONDS)?.into()),
            launches: AtomicU64::new(0),
            turn: RwLock::default(),
            has_running: AtomicBool::new(false),
        })
    }

    /// Comes before every call. The result holds captures back for as long as it is kept.
    pub fn admit(&self, recorder: &Recorder, symbol: &str) -> Option<impl Sized> {
        self.finish_running(recorder);
        HELD_BACK.iter().any(|prefix| symbol.starts_with(prefix)).then(|| self.share(recorder))
    }

    fn finish_running(&self, recorder: &Recorder) {
        if self.has_running.load(Acquire)
            && let Some(mut turn) = self.turn.try_write_for(self.patience)
        {
            self.finish(recorder, &mut turn);
        }
    }

    fn share(&self, recorder: &Recorder) -> RwLockReadGuard<'_, Turn> {
        loop {
            if let Some(turn) = Some(self.turn.read()).filter(|turn| turn.running.is_none()) {
                return turn;
            }
            self.finish_running(recorder);
        }
    }

    /// Records all that comes before the kernel.
    unsafe fn begin(
        &self,
        recorder: &Recorder,
        turn: &mut Turn,
        number: u64,
        (kernel, code): (&Kernel, &Code),
        request: &Request,
    ) -> Result<Running> {
        ensure!(self.graph_streams.lock().is_empty(), "a graph was being built");
        ensure!(!request.has_clusters, "it has clusters");
        let used = recorder.write(|writer| Ok(writer.captured_bytes())).context(UNWRITABLE)?;
        ensure!(used < self.limit_bytes, "the dump has reached its size limit");
        let signature = &code.module.kernels()[code.module.find_kernel(&kernel.name).context("its PTX lacks it")?];
        let mut parameters = vec![0; signature.parameter_bytes as usize];
        let places = signature.parameters.iter().map(|parameter| (parameter.offset, parameter.size));
        // SAFETY: the pointers are those of a launch of this kernel.
        unsafe { pack_parameters(&mut parameters, places, request.pointers, request.extra) }
            .context("its arguments are not valid")?;

        let (api, mut stack_bytes) = (recorder.api, 0);
        let mut context = Context { api, device: 0, handle: CUcontext::default() };
        // SAFETY: the pointers are to locals.
        unsafe {
            check(api.cuCtxGetCurrent(&mut context.handle), "cuCtxGetCurrent")?;
            check(api.cuCtxGetDevice(&mut context.device), "cuCtxGetDevice")?;
            check(api.cuCtxGetLimit(&mut stack_bytes, CU_LIMIT_STACK_SIZE), "cuCtxGetLimit")?;
        }
        turn.waiter.wait(context, self.patience)?;

        let (mut memory, mut variables) = (self.memory.lock(), variables(context, kernel.owner, code));
        variables.iter().for_each(|(&address, &(size, _))| memory.insert(address, size, false));
        // Every byte may have to be stored twice.
        let mut search = Search::new(api, &memory, code.samples_textures, (self.limit_bytes - used) / 2);
        for (&address, &(size, name)) in &variables {
            search.add_region(address, Region { size, is_mapping: false }, || format!("variable {name}"));
        }
        search.scan(&parameters, |offset| {
            let index = signature.parameters.partition_point(|parameter| parameter.offset as usize <= offset) - 1;
            match offset - signature.parameters[index].offset as usize {
                0 => format!("parameter {index}"),
                within => format!("parameter {index}, offset {within}"),
            }
        })?;
        let mut buffers = Vec::new();
        for (address, reached) in search.finish()? {
            let before = recorder.write(|writer| writer.add_contents(&reached.contents)).context(UNWRITABLE)?;
            let (size, variable) =
                (reached.contents.len() as u64, variables.remove(&address).map(|(_, name)| name.into()));
            buffers.push(Buffer { address, size, variable, origin: reached.origin, before });
        }

        let ranges = buffers.iter().map(|buffer| (buffer.address, buffer.size)).collect();
        let launch = Launch {
            number,
            kernel: kernel.name.to_string(),
            module: code.stored,
            device: context.device_name()?,
            shape: request.shape,
            stack_bytes: stack_bytes as u64,
            parameters,
            buffers,
        };
        recorder.write(|writer| writer.add_record(&Record::Launch(launch))).context(UNWRITABLE)?;
        Ok(Running { context, number, kernel: kernel.name.to_string(), buffers: ranges, start: Instant::now() })
    }

    /// Records the outcome of the running launch, if there is one.
    fn finish(&self, recorder: &Recorder, turn: &mut Turn) {
        let Some(Running { context, number, kernel, buffers, start }) = turn.running.take() else { return };
        let store = |&(address, size): &(u64, u64)| {
            let contents = memory::read(context.api, address, size)?;
            recorder.write(|writer| writer.add_contents(&contents)).context(UNWRITABLE)
        };
        let after = turn.waiter.wait(context, self.patience).and_then(|()| {
            recorder.attempt(|| recorder.log.kernel(&kernel, number, start));
            // SAFETY: the driver checks the handle, and the pointer is to a temporary.
            unsafe {
                check(context.api.cuCtxPushCurrent_v2(context.handle), "cuCtxPushCurrent")?;
                let after = buffers.iter().map(store).collect();
                check(context.api.cuCtxPopCurrent_v2(&mut CUcontext::default()), "cuCtxPopCurrent").and(after)
            }
        });
        conclude(recorder, &kernel, after.map_or_else(|error| Outcome::Failed(format!("{error:#}")), Outcome::After));
        self.has_running.store(false, Release);
    }
}

fn conclude(recorder: &Recorder, kernel: &str, outcome: Outcome) {
    if let Outcome::Failed(reason) = &outcome {
        omit(recorder, kernel, reason);
    }
    recorder.write(|writer| writer.add_record(&Record::Outcome(outcome)));
}

pub fn omit(recorder: &Recorder, what: &str, reason: &str) {
    let line = format!("{}: {reason}", what.escape_debug());
    recorder.attempt(|| recorder.log.remark(&format!("not captured: {line}")));
    recorder.attempt(|| recorder.summary.lock().add(Section::Launches, line));
}

/// The size and name at each address. NVIDIA's driver hides some variables, such as string literals.
fn variables(context: Context, owner: Owner, code: &Code) -> HashMap<u64, (u64, &str)> {
    let variables = code.module.data().variables.iter().filter_map(|variable| {
        let (api, name, mut address, mut size) = (context.api, CString::new(&*variable.name).ok()?, 0, 0);
        let find = match owner {
            Owner::Library(_) if variable.managed => cuda_client::Api::cuLibraryGetManaged,
            _ => cuda_client::Api::cuLibraryGetGlobal,
        };
        // SAFETY: the name ends in NUL, and the other pointers are to locals.
        let found = unsafe {
            match owner {
                Owner::Module(module) => api.cuModuleGetGlobal_v2(&mut address, &mut size, module, name.as_ptr()),
                Owner::Library(library) => find(api, &mut address, &mut size, library, name.as_ptr()),
            }
        };
        (found == CUDA_SUCCESS && size > 0).then_some((address, (size as u64, variable.name.as_str())))
    });
    variables.collect()
}

/// Forwards a launch, and captures it if it is wanted and can be.
///
/// # Safety
/// The request holds the arguments of `call`.
pub unsafe fn launch(call: &Call, request: &Request) -> CUresult {
    let (recorder, capturer) = (call.recorder, &call.recorder.capturer);
    let number = capturer.launches.fetch_add(1, Relaxed) + 1;
    let registry = recorder.code.lock();
    let kernel = registry.kernels.get(&request.function.0).cloned();
    let code = kernel.as_ref().and_then(|kernel| registry.owners.get(&kernel.owner).cloned().flatten());
    drop(registry);

    let name = kernel.as_ref().map_or("an unknown kernel", |kernel| &kernel.name);
    let forward = || call.forward_about(&format!("launch {number}: {}", name.escape_debug()));
    if let Some(code) = &code
        && let Some(Err(error)) = code.module.find_kernel(name).map(|index| code.module.resources(index))
    {
        recorder
            .attempt(|| recorder.summary.lock().add(Section::Code, format!("{}: {error}", code.stored.ptx_file(1))));
    }

    let capture = || {
        let (kernel, code) = kernel.as_ref().zip(code.as_deref()).context("it has no PTX that we can read")?;
        let mut turn = capturer.turn.try_write_for(capturer.patience).context("another thread's call did not end")?;
        capturer.finish(recorder, &mut turn);
        // SAFETY: by this function's contract.
        let running = unsafe { capturer.begin(recorder, &mut turn, number, (kernel, code), request) }?;
        let result = forward();
        if result != CUDA_SUCCESS {
            conclude(recorder, name, Outcome::Failed(format!("the launch failed with {result:?}")));
            return Ok(result);
        }
        turn.running = Some(running);
        // Waiting flushes the kernel's `printf`, which must not overtake what the program prints before its next call.
        if code.prints {
            capturer.has_running.store(true, Release);
        } else {
            capturer.finish(recorder, &mut turn);
        }
        anyhow::Ok(result)
    };
    let captured = capturer.kernels.is_match(name).then(capture);
    captured.and_then(|result| result.inspect_err(|why| omit(recorder, name, &format!("{why:#}"))).ok()).unwrap_or_else(
        || {
            let _turn = capturer.share(recorder);
            forward()
        },
    )
}
