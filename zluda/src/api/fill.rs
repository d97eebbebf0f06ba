//! Fills.

use crate::graph::capture;
use crate::prelude::*;
use crate::work::{Fill, Stream, Work};

fn fill<T: Into<u32>>(dst: u64, pitch: usize, value: T, width: usize, height: usize) -> Result<Fill> {
    Fill::new(&CUDA_MEMSET_NODE_PARAMS {
        dst,
        pitch,
        value: value.into(),
        elementSize: size_of::<T>() as u32,
        width,
        height,
    })
}

/// Even the blocking forms wait only where the host could see the difference.
fn on_default_stream(fill: Result<Fill>) -> Result {
    let (stream, fill) = (Stream::resolve(CUstream(0))?, fill?);
    capture::refuse_on(&stream)?;
    let host_visible = fill.to.device().is_none();
    stream.enqueue(Work::Fill(fill))?;
    if host_visible { stream.synchronise() } else { Ok(()) }
}

macro_rules! forms {
    ($($element:ty: $row:ident $row_async:ident $plane:ident $plane_async:ident;)*) => {$(
        pub fn $row(to: u64, value: $element, count: usize) -> Result {
            $plane(to, 0, value, count, 1)
        }

        pub fn $row_async(to: u64, value: $element, count: usize, stream: Arc<Stream>) -> Result {
            $plane_async(to, 0, value, count, 1, stream)
        }

        pub fn $plane(to: u64, pitch: usize, value: $element, width: usize, height: usize) -> Result {
            on_default_stream(fill(to, pitch, value, width, height))
        }

        pub fn $plane_async(to: u64, pitch: usize, value: $element, width: usize, height: usize, stream: Arc<Stream>) -> Result {
            stream.enqueue(Work::Fill(fill(to, pitch, value, width, height)?))
        }
    )*};
}

forms! {
    u8: cuMemsetD8_v2 cuMemsetD8Async cuMemsetD2D8_v2 cuMemsetD2D8Async;
    u16: cuMemsetD16_v2 cuMemsetD16Async cuMemsetD2D16_v2 cuMemsetD2D16Async;
    u32: cuMemsetD32_v2 cuMemsetD32Async cuMemsetD2D32_v2 cuMemsetD2D32Async;
}
