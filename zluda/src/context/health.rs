//! The errors that a context reports later than they happened.

use crate::prelude::*;

#[derive(Default)]
pub struct Health {
    /// The first error after which the context cannot go on. Every later call returns it.
    failure: OnceLock<Error>,
    refusal: Mutex<Option<Error>>,
}

impl Health {
    pub fn check(&self) -> Result {
        self.failure.get().map_or(Ok(()), |error| Err(*error))
    }

    pub fn fail(&self, error: Error) -> Error {
        *self.failure.get_or_init(|| error)
    }

    /// For a launch that NVIDIA's driver would run. Many programs check only the calls that wait for results.
    pub fn refuse_launch(&self, error: Error) -> Error {
        *self.refusal.lock() = Some(error);
        error
    }

    /// For calls after which the host may use results: reports a refused launch, once.
    pub fn results_are_complete(&self) -> Result {
        self.refusal.lock().take().map_or(Ok(()), Err)
    }
}
