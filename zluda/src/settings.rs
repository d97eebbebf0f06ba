//! The environment variables. `docs/configuration.md` describes them.

use level_zero::DeviceKind;
use std::path::PathBuf;
use std::sync::LazyLock;

pub struct Settings {
    pub device_kind: Option<DeviceKind>,
    pub target: Option<ptx::Target>,
    /// The compute capability as PTX numbers it, such as 80.
    pub architecture: u32,
    pub spirv_folder: Option<PathBuf>,
    pub visible_devices: Option<String>,
    pub launch_blocking: bool,
    pub eager_loading: bool,
    pub checks_leaks: bool,
    pub cache_folder: Option<PathBuf>,
    pub cache_bytes: u64,
}

/// They are read once, at the first call that needs one.
pub fn settings() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
        device_kind: device_kind(),
        target: read("ZLUDA_TARGET", &ptx::Target::NAMES.join(", "), ptx::Target::named),
        architecture: architecture(),
        spirv_folder: std::env::var_os("ZLUDA_SPIRV_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from),
        visible_devices: std::env::var("CUDA_VISIBLE_DEVICES").ok(),
        launch_blocking: switch("CUDA_LAUNCH_BLOCKING"),
        eager_loading: std::env::var("CUDA_MODULE_LOADING").is_ok_and(|mode| mode.eq_ignore_ascii_case("eager")),
        checks_leaks: switch("ZEL_ENABLE_BASIC_LEAK_CHECKER"),
        cache_folder: zluda_paths::kernel_cache().filter(|_| !switch("CUDA_CACHE_DISABLE")),
        cache_bytes: read("CUDA_CACHE_MAXSIZE", "a number of bytes", |bytes| bytes.parse().ok()).unwrap_or(1 << 30),
    });
    &SETTINGS
}

pub fn device_kind() -> Option<DeviceKind> {
    read("ZLUDA_DEVICE", "gpu or cpu", |kind| match kind {
        "gpu" => Some(DeviceKind::Gpu),
        "cpu" => Some(DeviceKind::Cpu),
        _ => None,
    })
}

pub fn architecture() -> u32 {
    read("ZLUDA_COMPUTE_CAPABILITY", "a version such as 8.6", |version| {
        let (major, minor) = version.split_once('.')?;
        let [major, minor] = [major.parse::<u8>().ok()?, minor.parse().ok()?].map(u32::from);
        (major > 0 && minor < 10).then_some(major * 10 + minor)
    })
    .unwrap_or(80)
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    let value = parse(text.trim());
    if value.is_none() {
        log::warn!("ignoring {name}={text:?}: expected {expected}");
    }
    value
}

fn switch(name: &str) -> bool {
    read(name, "0 or 1", |number| number.parse::<u32>().ok()).is_some_and(|number| number != 0)
}
