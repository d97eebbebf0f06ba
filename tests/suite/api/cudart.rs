//! NVIDIA's runtimes: start-up, loading, reset and exit.

use std::path::Path;
use std::process::Command;

use tests::{Limits, program};
use toolchain::cuda::{self, Nvcc};

const EXPECTED: &str = "first: 0 0 41\nchanged: 0 0 102\nreset: 0\nafter reset: 0 0 43\nat exit: 0 0 44\nfree: fine\n";

fn runs_on(runtime: &Path) {
    let (sources, folder) = (toolchain::workspace::root().join("tests/suite/api"), tempfile::tempdir().unwrap());
    let options = ["-fatbin", "-arch=compute_75", "--compress-mode=speed"];
    let (fatbin, executable) =
        (Nvcc::new().unwrap().build(&[sources.join("cudart_device.cu")], &options).unwrap(), folder.path().join("app"));
    let mut compiler = Command::new("c++");
    compiler
        .arg(format!("-DFATBIN={fatbin:?}"))
        .arg(sources.join("cudart_host.cpp"))
        .arg(runtime)
        .arg("-o")
        .arg(&executable);
    toolchain::capture(
        compiler.args(["-ldl", "-lpthread", "-lrt", "-Xlinker", "-rpath", "-Xlinker"]).arg(runtime.parent().unwrap()),
    )
    .unwrap();
    for loading in ["LAZY", "EAGER"] {
        let outcome = Limits::default().run(program(&executable).env("CUDA_MODULE_LOADING", loading)).unwrap();
        assert!(
            outcome.status.success() && outcome.stdout == EXPECTED && outcome.stderr.is_empty(),
            "{loading}: {outcome}"
        );
    }
}

macro_rules! runtimes {
    ($($test:ident: $folder:ident, $file:literal;)*) => {$(
        #[test]
        fn $test() {
            runs_on(&cuda::$folder().unwrap().join($file));
        }
    )*};
}

runtimes! {
    shared_11_8: old_runtimes, "libcudart.so.11.0";
    shared_12_0: old_runtimes, "libcudart.so.12";
    shared_12_9: runtime_12, "lib/libcudart.so.12";
    static_12_9: runtime_12, "lib/libcudart_static.a";
    shared_13: toolkit, "lib/libcudart.so.13";
    static_13: toolkit, "lib/libcudart_static.a";
}

/// No wheel holds the static runtimes of 11.8 and 12.0. `docs/driver-api.md` says where they are.
#[test]
#[ignore = "needs ZLUDA_TEST_CUDART"]
fn another_runtime() {
    runs_on(std::env::var_os("ZLUDA_TEST_CUDART").expect("the path of a cudart in ZLUDA_TEST_CUDART").as_ref());
}
