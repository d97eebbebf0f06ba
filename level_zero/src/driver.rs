//! Finding a driver: Intel's through the loader, or else the CPU driver.

use crate::sys::*;
use crate::{Device, Result, text};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsStr;

const LOADER: &str = if cfg!(windows) { "ze_loader.dll" } else { "libze_loader.so.1" };
const INTEL: u32 = 0x8086;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Gpu,
    Cpu,
}

pub struct Driver {
    pub(crate) api: &'static Api,
    pub(crate) handle: ze_driver_handle_t,
    /// The minor version of the API that both the driver and the loader have.
    pub api_version: u32,
    /// Changes whenever the driver's compiler may have.
    pub build: ([u8; 16], u32),
    pub extensions: Vec<String>,
    /// Discrete GPUs come first.
    pub devices: Vec<Device>,
}

impl Driver {
    /// The first driver with Intel devices of the wanted kind, GPUs being preferred. The error says what was missing.
    pub fn find(wanted: Option<DeviceKind>) -> std::result::Result<Self, String> {
        let through_loader = || {
            Self::open(LOADER.as_ref(), wanted).map_err(|cause| {
                format!("no Intel GPU was found ({cause}); it needs Intel's Level Zero loader and GPU driver")
            })
        };
        match wanted {
            Some(DeviceKind::Gpu) => through_loader(),
            Some(DeviceKind::Cpu) => Self::open_cpu(),
            None => through_loader().or_else(|gpu| Self::open_cpu().map_err(|cpu| format!("{gpu}. Also, {cpu}"))),
        }
    }

    fn open_cpu() -> std::result::Result<Self, String> {
        let ours = process_path::get_dylib_path().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        let path = ours.with_file_name(format!("{DLL_PREFIX}level_zero_cpu{DLL_SUFFIX}"));
        Self::open(path.as_os_str(), None).map_err(|cause| {
            format!("the CPU device did not start ({cause}); `zluda setup` or `cargo xtask setup` installs its runtime")
        })
    }

    /// The first driver in a library that has Intel devices of the wanted kind.
    pub fn open(library: &OsStr, wanted: Option<DeviceKind>) -> std::result::Result<Self, String> {
        // SAFETY: callers name a Level Zero loader or driver.
        let api = Box::leak(Box::new(unsafe { Api::open(library) }.map_err(|error| error.to_string())?));
        let handles = Self::initialise(api).map_err(|error| error.to_string())?;
        let mut cause = String::from("no driver has an Intel device");
        for handle in handles {
            match Self::describe(api, handle, wanted) {
                Ok(driver) if driver.devices.is_empty() => {}
                Ok(driver) => return Ok(driver),
                Err(error) => cause = error.to_string(),
            }
        }
        Err(cause)
    }

    fn initialise(api: &Api) -> Result<Vec<ze_driver_handle_t>> {
        // SAFETY: the array is as long as its count.
        unsafe {
            call!(api, zeInit(ZE_INIT_FLAG_GPU_ONLY))?;
            list!(api, zeDriverGet(), Default::default())
        }
    }

    fn describe(api: &'static Api, handle: ze_driver_handle_t, wanted: Option<DeviceKind>) -> Result<Self> {
        let properties = tagged!(ze_driver_properties_t, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
        // SAFETY: the handle is the loader's, and the structures are tagged.
        let (version, properties, extensions, devices) = unsafe {
            (
                get!(api, zeDriverGetApiVersion(handle))?,
                get!(api, zeDriverGetProperties(handle), properties)?,
                list!(api, zeDriverGetExtensionProperties(handle), Default::default())?,
                list!(api, zeDeviceGet(handle), Default::default())?,
            )
        };
        let version: ze_api_version_t = version;
        let mut driver = Self {
            api,
            handle,
            api_version: if api.has_list_synchronisation { version.0 & 0xffff } else { (version.0 & 0xffff).min(5) },
            build: (properties.uuid.id, properties.driverVersion),
            extensions: extensions.iter().map(|e: &ze_driver_extension_properties_t| text(&e.name)).collect(),
            devices: Vec::new(),
        };
        for handle in devices {
            let device = Device::describe(&driver, handle)?;
            let kind = device.properties.kind;
            if device.properties.vendor == INTEL && kind.is_some() && wanted.is_none_or(|wanted| kind == Some(wanted)) {
                driver.devices.push(device);
            }
        }
        driver.devices.sort_by_key(|device| device.properties.integrated);
        Ok(driver)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }
}
