//! The owner of memory and of every other object, across all of a driver's devices.

use crate::sys::*;
use crate::{Device, Driver, Result, log_failure};
use std::sync::Arc;

pub struct Context {
    pub(crate) api: &'static Api,
    pub(crate) handle: ze_context_handle_t,
    pub driver: Driver,
}

impl Context {
    pub fn new(driver: Driver) -> Result<Arc<Self>> {
        let description = tagged!(ze_context_desc_t, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        // SAFETY: drivers are never unloaded.
        let handle = unsafe { get!(driver.api, zeContextCreate(driver.handle, &description)) }?;
        Ok(Arc::new(Self { api: driver.api, handle, driver }))
    }

    /// Whether kernels and copies on `device` can reach the memory of `peer`.
    pub fn can_access(&self, device: &Device, peer: &Device) -> Result<bool> {
        // SAFETY: device handles are never destroyed.
        Ok(unsafe { get!(self.api, zeDeviceCanAccessPeer(device.handle, peer.handle), 0) }? != 0)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object of the context holds a reference to it, so none is left.
        log_failure(unsafe { call!(self.api, zeContextDestroy(self.handle)) });
    }
}
