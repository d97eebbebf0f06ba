//! What the driver needs from the operating system.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_sharing;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_sharing;

#[cfg(unix)]
pub use {unix::*, unix_sharing::*};
#[cfg(windows)]
pub use {windows::*, windows_sharing::*};

use crate::prelude::*;
use std::sync::LazyLock;

/// Runs a compiler on a thread of ours. The caller's may have a small stack, or trap on floating-point exceptions.
pub fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("zluda compiler".into()).stack_size(64 << 20);
        let work = || {
            reset_float_environment();
            work()
        };
        thread.spawn_scoped(scope, work).map_err(|_| OutOfMemory)?.join().map_err(|_| Unknown)
    })
}

/// Each detached thread holds a reference.
static DETACHED: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

pub fn any_detached() -> bool {
    Arc::strong_count(&DETACHED) > 1
}

/// Runs `work` on a thread that nobody joins.
pub fn detach(name: &str, work: impl FnOnce() + Send + 'static) -> Result {
    let running = DETACHED.clone();
    let work = move || {
        work();
        drop(running);
    };
    // The application's callbacks run on these, and expect the stack of a C thread.
    std::thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(work).map(drop).map_err(|_| OutOfMemory)
}
