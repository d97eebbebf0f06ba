//! The state of the process: the devices that `cuInit` found. It is never freed, since exit handlers call us.

use crate::os;
use crate::prelude::*;
use crate::settings::settings;

/// What `cuDriverGetVersion` says.
pub const VERSION: i32 = 13050;

static DEVICES: OnceLock<Result<Vec<Device>>> = OnceLock::new();

pub fn initialise() -> Result {
    ensure(!os::was_forked(), NotInitialised)?;
    DEVICES.get_or_init(|| os::on_own_thread(find_devices)?).as_ref().map(drop).map_err(|error| *error)
}

pub fn devices() -> Result<&'static [Device]> {
    // The child of a process that has started has none of its threads, and cannot use its devices.
    ensure(!os::was_forked(), NotInitialised)?;
    DEVICES.get().and_then(|found| found.as_deref().ok()).ok_or(NotInitialised)
}

fn find_devices() -> Result<Vec<Device>> {
    let driver = ze::Driver::find(settings().device_kind).map_err(|cause| {
        log::error!("{cause}");
        NoDevice
    })?;
    let chosen = match &settings().visible_devices {
        Some(list) => visible(list, &driver.devices)?,
        None => driver.devices.clone(),
    };
    ensure(!chosen.is_empty(), NoDevice)?;
    let context = ze::Context::new(driver)?;
    crate::exit::prepare();
    os::watch_for_forks();
    Ok(chosen.into_iter().zip(0..).map(|(device, ordinal)| Device::new(context.clone(), device, ordinal)).collect())
}

/// The devices that a list of ordinals and UUID prefixes names, up to its first entry that names none.
fn visible(list: &str, all: &[ze::Device]) -> Result<Vec<ze::Device>> {
    let find = |entry: &str| match entry.strip_prefix("GPU-") {
        Some(prefix) => {
            let prefix = prefix.replace('-', "").to_lowercase();
            let uuid = |index: usize| format!("{:032x}", u128::from_be_bytes(all[index].properties.uuid));
            let mut matching = (0..all.len()).filter(|&index| uuid(index).starts_with(&prefix));
            matching.next().filter(|_| matching.next().is_none())
        }
        None => entry.parse().ok().filter(|&index| index < all.len()),
    };
    let indices: Vec<usize> = list.split(',').map(str::trim).map_while(find).collect();
    ensure((1..indices.len()).all(|i| !indices[..i].contains(&indices[i])), InvalidDevice)?;
    Ok(indices.into_iter().map(|index| all[index].clone()).collect())
}
