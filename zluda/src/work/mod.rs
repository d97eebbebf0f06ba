//! Asynchronous work. A [`Stream`] has CUDA's rules of order; its [`Queue`] feeds [`Command`]s to Level Zero.

mod event;
mod launch;
mod marker;
mod queue;
mod stream;
mod transfer;

pub use event::Event;
pub use launch::{Launch, Parameters, Shape};
pub use marker::Marker;
pub use queue::{Command, Queue};
pub use stream::Stream;
pub use transfer::{Copy, Fill, Side};

use crate::prelude::*;

/// What an application can ask of a stream.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Work {
    Launch(Launch),
    Copy(Copy, #[expect(dead_code)] CUDA_MEMCPY3D),
    Fill(Fill),
    Host(HostFunction),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

#[derive(Clone, Copy)]
pub struct HostFunction {
    pub function: unsafe extern "C" fn(*mut c_void),
    pub data: usize,
}
