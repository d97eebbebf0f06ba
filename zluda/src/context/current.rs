//! What belongs to the calling thread. None of it has a destructor, because exit handlers run after those.

use crate::prelude::*;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

thread_local! {
    static STACK: RefCell<ManuallyDrop<SmallVec<[CUcontext; 8]>>> =
        const { RefCell::new(ManuallyDrop::new(SmallVec::new_const())) };
    static ID: Cell<usize> = const { Cell::new(0) };
    /// Whether the call in progress is one for which stream 0 means the thread's own stream.
    pub static PER_THREAD_CALL: Cell<bool> = const { Cell::new(false) };
    /// Whether the thread is running a host function, which may not call the API.
    pub static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn thread() -> usize {
    if ID.get() == 0 {
        ID.set(unique());
    }
    ID.get()
}

pub fn handle() -> Option<CUcontext> {
    STACK.with_borrow(|stack| stack.last().copied())
}

pub fn push(context: CUcontext) {
    STACK.with_borrow_mut(|stack| stack.push(context));
}

pub fn pop() -> Option<CUcontext> {
    STACK.with_borrow_mut(|stack| stack.pop())
}

/// The current context, even if it has failed.
pub fn any_context() -> Result<Arc<Context>> {
    Context::find(handle().ok_or(InvalidContext)?).map_err(|_| ContextIsDestroyed)
}

/// The current context, if it can still do work.
pub fn context() -> Result<Arc<Context>> {
    let context = any_context()?;
    context.health.check().map(|()| context)
}

/// The given context, or for a null handle the current one.
pub fn or_given(handle: CUcontext) -> Result<Arc<Context>> {
    if handle.0 == 0 { any_context() } else { Context::find(handle) }
}
