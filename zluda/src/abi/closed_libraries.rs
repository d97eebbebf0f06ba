//! NVIDIA's libraries that cannot work here: their kernels are mostly machine code, picked by details of NVIDIA's
//! chips.
//!
//! Left to run, they get far enough to crash. Each starts by asking for export tables, so refusing those
//! makes the library's first call return an error, and leaves the rest of the program working.

use crate::os;
use crate::prelude::*;

/// Each library's name, and how its files' names start.
const CLOSED: [(&str, &str); 3] = [("cuBLAS", "cublas"), ("cuFFT", "cufft"), ("cuDNN", "cudnn")];

pub fn refuse_as_caller() -> Result {
    static REPORTED: [AtomicBool; CLOSED.len()] = [const { AtomicBool::new(false) }; _];
    let closed = os::calling_files().into_iter().find_map(|file| {
        let name = file.file_name()?.to_str()?.trim_start_matches("lib");
        CLOSED.iter().position(|(_, prefix)| name.starts_with(prefix))
    });
    let Some(index) = closed else { return Ok(()) };
    if !REPORTED[index].swap(true, Relaxed) {
        let library = CLOSED[index].0;
        log::error!("{library} is not supported: it is built for NVIDIA's GPUs alone, so calls into it will fail");
    }
    Err(NotSupported)
}
