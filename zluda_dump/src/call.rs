//! One call on its way to the driver.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use cuda_api::*;

use crate::argument::{self, Argument};
use crate::recorder::Recorder;

pub struct Call<'a> {
    pub recorder: &'static Recorder,
    symbol: &'static str,
    arguments: &'a [Argument],
    real: &'a dyn Fn() -> CUresult,
    result: Cell<Option<CUresult>>,
}

impl Call<'_> {
    /// Runs an exported function. `real` calls the function at an address with the caller's arguments.
    pub fn enter(
        index: usize,
        arguments: &[Argument],
        real: &dyn Fn(usize) -> CUresult,
        hook: &dyn Fn(&Call) -> CUresult,
    ) -> CUresult {
        let Some(recorder) = Recorder::get() else { return CUDA_ERROR_NO_DEVICE };
        let (symbol, address) = (ENTRY_POINTS[index].symbol, recorder.functions[index].load(Relaxed));
        let real = || if address == 0 { CUDA_ERROR_NOT_SUPPORTED } else { real(address) };
        Call::run(recorder, symbol, arguments, &real, hook)
    }

    /// The hook forwards the call once. If it panics, the application still gets the driver's answer.
    pub fn run(
        recorder: &'static Recorder,
        symbol: &'static str,
        arguments: &[Argument],
        real: &dyn Fn() -> CUresult,
        hook: &dyn Fn(&Call) -> CUresult,
    ) -> CUresult {
        let call = Call { recorder, symbol, arguments, real, result: Cell::new(None) };
        let hooked = || {
            let _turn = recorder.capturer.admit(recorder, symbol);
            hook(&call)
        };
        catch_unwind(AssertUnwindSafe(hooked)).unwrap_or_else(|_| call.result.get().unwrap_or_else(real))
    }

    pub fn forward(&self) -> CUresult {
        self.forward_about("")
    }

    /// Forwards the call, and does `then` if it succeeded.
    pub fn forward_and<T>(&self, then: impl FnOnce() -> T) -> CUresult {
        let result = self.forward();
        (result == CUDA_SUCCESS).then(then);
        result
    }

    /// `subject` joins the function's name in the log and the timeline.
    pub fn forward_about(&self, subject: &str) -> CUresult {
        let (recorder, given) = (self.recorder, argument::given(self.arguments));
        let entry = recorder.attempt(|| recorder.log.begin(self.symbol, &given, subject));
        let start = Instant::now();
        let result = (self.real)();
        let duration = start.elapsed();
        self.result.set(Some(result));
        let returned = if result == CUDA_SUCCESS { argument::returned(self.arguments) } else { String::new() };
        entry.and_then(|entry| {
            recorder.attempt(|| recorder.log.end(entry, &format!("{result:?}{returned}"), start, duration))
        });
        recorder.attempt(|| recorder.summary.lock().called(self.symbol, result));
        result
    }
}
