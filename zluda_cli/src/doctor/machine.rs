//! What lies between this library and a GPU, from the kernel's device nodes up.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::{env, path};

use level_zero::{DeviceKind, Driver};

pub fn describe() {
    println!("\n## System\n");
    let release = read("/etc/os-release");
    let distribution = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("unknown");
    println!("- {}, kernel {}", distribution.trim_matches('"'), read("/proc/sys/kernel/osrelease"));
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if ["ZLUDA_", "CUDA_", "ZE_", "NEO", "IGC_"].iter().any(|prefix| name.starts_with(prefix)) {
            println!("- {name}={}", value.display());
        }
    }

    println!("\n## Intel GPU\n");
    if cfg!(target_os = "linux") {
        render_nodes(Path::new("/sys/class/drm"), Path::new("/dev/dri")).iter().for_each(|line| println!("- {line}"));
    }
    match Driver::find(Some(DeviceKind::Gpu)) {
        Ok(driver) => describe_driver(&driver),
        Err(cause) if cfg!(windows) => println!("- {cause}\n- Both come with Intel's graphics driver."),
        Err(cause) => println!(
            "- {cause}\n- The packages are `libze1` and `libze-intel-gpu1` on Debian and Ubuntu, `intel-level-zero` on \
             Fedora and `intel-compute-runtime` on Arch."
        ),
    }

    println!("\n## CPU device\n");
    match zluda_setup::cpu_runtime::library() {
        Ok(library) if library.exists() => println!("- Intel's CPU runtime is installed."),
        _ => println!("- `zluda setup` has not installed Intel's CPU runtime, which is needed where there is no GPU."),
    }
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

/// A line for each of Intel's render nodes, with advice if it cannot be opened.
fn render_nodes(classes: &Path, nodes: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(classes).into_iter().flatten().flatten() {
        let (name, device) = (entry.file_name(), entry.path().join("device"));
        if !name.to_string_lossy().starts_with("renderD") || read(device.join("vendor")) != "0x8086" {
            continue;
        }
        let node = nodes.join(name);
        let access = match File::options().read(true).write(true).open(&node).map_err(|error| error.kind()) {
            Ok(_) => "accessible".into(),
            Err(ErrorKind::PermissionDenied) => "permission denied; join the `render` group and log in again".into(),
            Err(ErrorKind::NotFound) => "missing; a container needs `--device /dev/dri`".into(),
            Err(other) => other.to_string(),
        };
        let module = fs::read_link(device.join("driver")).unwrap_or_default();
        let module = module.file_name().unwrap_or_default().display();
        lines.push(format!(
            "{}: device {}, kernel driver {module}, {access}",
            node.display(),
            read(device.join("device"))
        ));
    }
    lines.sort();
    if lines.is_empty() {
        lines.push(
            "The kernel offers no Intel render node: there is no Intel GPU, or neither i915 nor xe drives it.".into(),
        );
    }
    lines
}

fn describe_driver(driver: &Driver) {
    let maps = read("/proc/self/maps");
    let mut libraries: Vec<&str> = maps.lines().filter_map(|line| line.rsplit(path::MAIN_SEPARATOR).next()).collect();
    libraries.retain(|name| name.starts_with("libze_"));
    libraries.sort();
    libraries.dedup();
    println!("- Level Zero 1.{}, driver build {:#x}: {}", driver.api_version, driver.build.1, libraries.join(", "));
    for device in &driver.devices {
        println!("- {}: `{:?}`", device.properties.name, device.properties);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_intel_render_nodes_are_listed_with_their_state() {
        let root = tempfile::tempdir().unwrap();
        let (classes, nodes) = (root.path().join("drm"), root.path().join("dri"));
        assert!(render_nodes(&classes, &nodes)[0].contains("no Intel render node"));

        for (name, vendor) in
            [("card0", "0x8086"), ("renderD128", "0x8086"), ("renderD129", "0x8086"), ("renderD130", "0x10de")]
        {
            fs::create_dir_all(classes.join(name).join("device")).unwrap();
            fs::write(classes.join(name).join("device/vendor"), format!("{vendor}\n")).unwrap();
        }
        fs::create_dir(&nodes).unwrap();
        fs::write(nodes.join("renderD128"), "").unwrap();
        let lines = render_nodes(&classes, &nodes);
        assert!(matches!(&lines[..], [first, second] if first.ends_with("accessible") && second.contains("missing")));
    }
}
