//! The end of the process.
//!
//! Level Zero's libraries were loaded after the application started, so their destructors run before its own. From
//! just before that, calls return `CUDA_ERROR_DEINITIALIZED`, as they do with NVIDIA's driver.

use crate::prelude::*;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How long work and other threads' calls get to end. They may never: a kernel can spin for good.
const GRACE: Duration = Duration::from_secs(2);

static BEGUN: AtomicBool = AtomicBool::new(false);
static CALLS: AtomicU32 = AtomicU32::new(0);

/// To be called once Level Zero has started.
pub fn prepare() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> i32;
    }
    atexit(wind_down);
}

pub fn has_begun() -> bool {
    BEGUN.load(SeqCst)
}

extern "C" fn wind_down() {
    BEGUN.store(true, SeqCst);
    // A forked child has none of the threads that we would wait for.
    if crate::os::was_forked() {
        return;
    }
    let (start, contexts) = (Instant::now(), Context::all());
    contexts.iter().for_each(|context| _ = context.health.fail(Deinitialised));
    let has_drained =
        |context: &Arc<Context>| context.streams.read().iter().all(|stream| stream.queue.has_drained() != Ok(false));
    while (CALLS.load(SeqCst) > 0 || !contexts.iter().all(has_drained)) && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_micros(200));
    }
    if start.elapsed() >= GRACE {
        // Unloading Intel's CPU runtime waits for its kernels.
        crate::os::leave_later_libraries_loaded();
    } else if crate::settings::settings().checks_leaks {
        drop(contexts);
        crate::teardown::free_everything(start + GRACE);
    }
}

/// A call in progress.
pub struct Call(());

impl Call {
    pub fn begin() -> Result<Self> {
        CALLS.fetch_add(1, SeqCst);
        let call = Self(());
        ensure(!has_begun(), Deinitialised).map(|()| call)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, Release);
    }
}
