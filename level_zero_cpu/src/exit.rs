//! Keeps other threads out of the runtime once the process has begun to destroy its static objects.

use parking_lot::{RwLock, RwLockReadGuard};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// A part of the runtime, and those who are using it.
pub struct Gate {
    is_closed: AtomicBool,
    users: RwLock<()>,
}

/// A build makes static objects, whose destructors come before the application's earlier exit handlers.
pub static COMPILER: Gate = Gate::new();
pub static QUEUES: Gate = Gate::new();

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

/// To be called after each build.
pub fn close_compiler_at_exit() {
    extern "C" fn close() {
        COMPILER.close(Duration::MAX);
    }
    atexit(close);
}

/// To be called once the runtime has started.
pub fn close_queues_at_exit() {
    // A kernel may never end, but does no harm once it is running.
    extern "C" fn close() {
        QUEUES.close(Duration::from_millis(500));
    }
    atexit(close);
}

impl Gate {
    const fn new() -> Self {
        Self { is_closed: AtomicBool::new(false), users: RwLock::new(()) }
    }

    pub fn is_open(&self) -> bool {
        !self.is_closed.load(SeqCst)
    }

    /// The exit waits for the guard.
    pub fn enter(&self) -> Option<RwLockReadGuard<'_, ()>> {
        Some(self.users.read_recursive()).filter(|_| self.is_open())
    }

    fn close(&self, patience: Duration) {
        self.is_closed.store(true, SeqCst);
        self.users.try_write_for(patience);
    }
}
