//! A device's primary context. Its handle stays the same while the context behind it comes and goes.

use crate::prelude::*;

pub struct Primary {
    pub handle: CUcontext,
    /// Those of the next context, while there is none.
    flags: AtomicU32,
    references: Mutex<usize>,
}

impl Primary {
    pub fn new() -> Self {
        Self { handle: unique(), flags: AtomicU32::new(0), references: Mutex::new(0) }
    }

    /// The device whose primary context has this handle, active or not.
    pub fn device_of(handle: CUcontext) -> Option<&'static Device> {
        crate::driver::devices().ok()?.iter().find(|device| device.primary.handle == handle)
    }

    pub fn active(&self) -> Option<Arc<Context>> {
        Context::find(self.handle).ok()
    }

    pub fn retain(&self, device: &'static Device) -> Result {
        let mut references = self.references.lock();
        if self.active().is_none() {
            Context::create(self.handle, device, self.flags())?;
        }
        *references += 1;
        Ok(())
    }

    pub fn release(&self) -> Result {
        let mut references = self.references.lock();
        *references = references.checked_sub(1).ok_or(InvalidContext)?;
        if *references == 0 {
            self.deactivate();
        }
        Ok(())
    }

    pub fn reset(&self) {
        let _one_at_a_time = self.references.lock();
        self.deactivate();
    }

    fn deactivate(&self) {
        self.active().inspect(|context| context.destroy());
        self.flags.store(0, Relaxed);
    }

    pub fn flags(&self) -> u32 {
        self.active().map_or(self.flags.load(Relaxed), |context| context.flags.load(Relaxed))
    }

    pub fn set_flags(&self, flags: u32) {
        self.flags.store(flags, Relaxed);
        self.active().inspect(|context| context.flags.store(flags, Relaxed));
    }
}
