//! Frees all that the application left, so that whatever Level Zero's leak checker then reports is our own leak.

use crate::code::Library;
use crate::graph::{Executable, Graph};
use crate::memory::{Allocation, Mapping, Physical, Pool, mapping};
use crate::prelude::*;
use std::time::{Duration, Instant};

/// No work may be running, and no call in progress.
pub fn free_everything(deadline: Instant) {
    // A stream's helper holds its queue for a moment after the last command.
    while crate::os::any_detached() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    Executable::unregister_where(|_| true);
    Graph::all().iter().for_each(|graph| graph.destroy());
    Context::all().iter().for_each(|context| context.destroy());
    Library::unregister_where(|_| true).iter().for_each(|library| library.release());
    Allocation::remove_all_of(CUcontext::default()).iter().filter_map(|it| it.backing()).for_each(Mapping::undo);
    Physical::unregister_where(|_| true);
    crate::graph::release_retired_memory();
    mapping::unreserve_all();
    Pool::all().iter().for_each(|pool| pool.trim(0));
    crate::driver::devices().into_iter().flatten().for_each(Device::free_spares);
}
