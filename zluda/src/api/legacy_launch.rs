//! The launch calls that came before `cuLaunchKernel`, which keep the block and the parameters in the function.

use crate::abi::slice;
use crate::code::Function;
use crate::prelude::*;
use crate::work::{Launch, Shape, Stream};

const MAX_PARAMETER_BYTES: usize = 4096;

pub fn cuFuncSetBlockShape(function: Arc<Function>, x: i32, y: i32, z: i32) -> Result {
    valid(x.min(y).min(z) > 0).map(|()| function.next_launch.lock().0.block = [x, y, z].map(|size| size as u32))
}

pub fn cuFuncSetSharedSize(function: Arc<Function>, bytes: u32) -> Result {
    function.next_launch.lock().0.dynamic_shared_bytes = bytes;
    Ok(())
}

/// The kernel's declaration says how many of the bytes it takes.
pub fn cuParamSetSize(_: Arc<Function>, bytes: u32) -> Result {
    valid(bytes as usize <= MAX_PARAMETER_BYTES)
}

fn set(function: &Function, offset: i32, value: &[u8]) -> Result {
    let parameters = &mut function.next_launch.lock().1;
    parameters.resize(MAX_PARAMETER_BYTES, 0);
    let place = parameters.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..value.len()));
    place.map(|place| place.copy_from_slice(value)).ok_or(InvalidValue)
}

pub fn cuParamSeti(function: Arc<Function>, offset: i32, value: u32) -> Result {
    set(&function, offset, &value.to_le_bytes())
}

pub fn cuParamSetf(function: Arc<Function>, offset: i32, value: f32) -> Result {
    set(&function, offset, &value.to_le_bytes())
}

pub unsafe fn cuParamSetv(function: Arc<Function>, offset: i32, value: *mut c_void, bytes: u32) -> Result {
    set(&function, offset, unsafe { slice(value.cast(), bytes as usize) }?)
}

pub fn cuLaunch(function: Arc<Function>) -> Result {
    cuLaunchGrid(function, 1, 1)
}

pub fn cuLaunchGrid(function: Arc<Function>, width: i32, height: i32) -> Result {
    cuLaunchGridAsync(function, width, height, Stream::resolve(CUstream(0))?)
}

pub fn cuLaunchGridAsync(function: Arc<Function>, width: i32, height: i32, stream: Arc<Stream>) -> Result {
    let (shape, mut parameters) = function.next_launch.lock().clone();
    parameters.resize(function.kernel.signature().parameter_bytes as usize, 0);
    let shape = Shape { grid: [width as u32, height as u32, 1], ..shape };
    super::launch::start(Launch::new(function, shape, parameters.into())?, &stream)
}
