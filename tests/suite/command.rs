//! The `zluda` command, as a user runs it.

mod dump;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tests::{Limits, Outcome};
use toolchain::cuda::Nvcc;
use toolchain::{spirv, workspace};

const TWO_KERNELS: &str = ".version 8.0\n.target sm_90\n.address_size 64
.entry good(.param .u64 out) { .reg .b64 %d; ld.param.u64 %d, [out]; st.global.u32 [%d], 12345; ret; }
.entry bad() { wgmma.fence.sync.aligned; ret; }
";

fn zluda() -> Command {
    let mut command = Command::new(tests::command());
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn outcome(command: &mut Command) -> Outcome {
    Limits::default().run(command).unwrap()
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let outcome = outcome(command);
    assert!(outcome.status.success(), "{outcome}");
    outcome.stdout
}

#[track_caller]
fn fails_saying(command: &mut Command, parts: &[&str]) {
    let outcome = outcome(command);
    assert!(outcome.status.code() == Some(1) && parts.iter().all(|part| outcome.stderr.contains(part)), "{outcome}");
}

fn build(source: &str, options: &[&str]) -> PathBuf {
    Nvcc::new().unwrap().build(&[workspace::root().join(source)], options).unwrap()
}

fn files_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn run_starts_a_cuda_program() {
    let program = build("tests/programs/basics.cu", &["-arch=compute_80"]);
    assert_eq!(succeeds(zluda().arg("run").arg(program).arg("symbols")), "total 9084 after 2 launches\n");
}

#[test]
fn run_passes_on_arguments_environment_status_and_signals() {
    let folder = tests::command().parent().unwrap().canonicalize().unwrap();
    let script = r#"printf '%s|' "$LD_LIBRARY_PATH" "$@""#;
    let printed =
        succeeds(zluda().args(["run", "sh", "-c", script, "sh", "--help", "a b", "--"]).env("LD_LIBRARY_PATH", "/x"));
    assert_eq!(printed, format!("{}:/x|--help|a b|--|", folder.display()));
    let printed = succeeds(zluda().args(["run", "--", "sh", "-c", script]).env("LD_LIBRARY_PATH", ""));
    assert_eq!(printed, format!("{}|", folder.display()));

    assert_eq!(outcome(zluda().args(["run", "sh", "-c", "exit 42"])).status.code(), Some(42));
    assert_eq!(outcome(zluda().args(["run", "sh", "-c", "kill -PIPE $$"])).status.signal(), Some(13));
    assert_eq!(outcome(zluda().args(["run", "./no such program"])).status.code(), Some(127));
}

#[test]
fn run_makes_nvcc_leave_ptx_in_a_cubin() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cu"), "extern \"C\" __global__ void k(int *out) { *out = 0x12345; }").unwrap();
    let nvcc = toolchain::cuda::toolkit().unwrap().join("bin/nvcc");
    let (build, read) = (["-cubin", "-arch=sm_80", "k.cu"], ["compile", "k.cubin", "--ir"]);
    succeeds(Command::new(&nvcc).args(build).current_dir(&folder));
    fails_saying(zluda().args(read).current_dir(&folder), &["no PTX", "zluda run", "cache"]);
    // Twice over, as when one script under `zluda run` starts another.
    succeeds(zluda().arg("run").arg(tests::command()).arg("run").arg(&nvcc).args(build).current_dir(&folder));
    assert!(succeeds(zluda().args(read).current_dir(&folder)).contains("12345"));
}

/// Builds C++ in `folder`, with the rest of the compiler's arguments.
fn build_cpp(folder: &Path, source: &str, arguments: &[&str]) {
    fs::write(folder.join("source.cpp"), source).unwrap();
    succeeds(Command::new("c++").arg("source.cpp").args(arguments).current_dir(folder));
}

#[test]
fn run_adds_line_information_where_a_compiler_library_makes_a_cubin() {
    const ECHO: &str = r#"#include <cstdio>
        extern "C" int nvrtcCompileProgram(void *, int count, const char **options) {
            for (int i = 0; i < count; i++) printf("%s ", options[i]);
            return printf("|"), 7;
        }"#;
    const CALLER: &str = r#"#include <dlfcn.h>
        int main(int count, const char **options) {
            auto compile = (int (*)(void *, int, const char **))dlsym(dlopen("libnvrtc.so", RTLD_NOW), "nvrtcCompileProgram");
            return compile(0, count - 1, options + 1) + compile(0, 0, 0) != 14;
        }"#;
    let folder = tempfile::tempdir().unwrap();
    build_cpp(folder.path(), ECHO, &["-shared", "-fPIC", "-o", "libnvrtc.so.12"]);
    build_cpp(folder.path(), CALLER, &["-ldl", "-o", "caller"]);
    for (options, added) in [
        ("-arch=sm_80", " -lineinfo"),
        ("--gpu-architecture sm_90a -O3", " -lineinfo"),
        ("-arch=sm_80 -G", ""),
        ("-arch=compute_80 -Dasm_x", ""),
    ] {
        let mut command = zluda();
        command.args(["run", "./caller"]).args(options.split(' ')).env("LD_LIBRARY_PATH", folder.path());
        assert_eq!(succeeds(command.current_dir(&folder)), format!("{options}{added} ||"));
    }
}

#[test]
fn the_runtime_in_a_closed_library_does_not_start() {
    const LIBRARY: &str = r#"extern "C" int cuGetExportTable(const void **, const char *);
        extern "C" int start() {
            const void *table;
            return cuGetExportTable(&table, "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9");
        }"#;
    let folder = tempfile::tempdir().unwrap();
    for (name, refused) in [("./libcublasLt.so.12", true), ("./libcurand.so.10", false)] {
        build_cpp(folder.path(), LIBRARY, &["-shared", "-fPIC", "-o", name, tests::library().to_str().unwrap()]);
        let main = r#"extern "C" int start(); int main() { return start() == 801; }"#;
        build_cpp(folder.path(), main, &[name, "-Wl,--allow-shlib-undefined", "-o", "caller"]);
        let outcome = outcome(tests::program(folder.path().join("caller")).current_dir(&folder));
        assert_eq!(outcome.status.code(), Some(refused.into()), "{outcome}");
        assert_eq!(outcome.stderr.contains("cuBLAS is not supported"), refused, "{outcome}");
    }
}

#[test]
fn compile_writes_what_it_can_and_names_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.ptx"), TWO_KERNELS).unwrap();
    let compile = |arguments: &[&str]| {
        let mut command = zluda();
        command.current_dir(&folder).arg("compile").args(arguments);
        command
    };
    fails_saying(&mut compile(&["k.ptx", "-o", "out"]), &["kernel bad", "line 5", "wgmma.fence"]);
    assert_eq!(files_in(&folder.path().join("out")), ["good.spv"]);
    spirv::validate(&folder.path().join("out/good.spv")).unwrap();

    let ir = succeeds(&mut compile(&["k.ptx", "--kernel", "good", "--block", "8,8", "--target", "dg2", "--ir"]));
    assert!(ir.contains("12345") || ir.contains("0x3039"), "{ir}");
    fails_saying(&mut compile(&["k.ptx", "--kernel", "absent", "--ir"]), &["no kernel named absent"]);
    fails_saying(&mut compile(&["absent.ptx", "--ir"]), &["absent.ptx"]);
}

#[test]
fn compile_reads_every_container() {
    for options in [&["-fatbin"][..], &["-cubin", "-lineinfo"], &["-c"], &["-lib"], &["-shared", "-Xcompiler=-fPIC"]] {
        let (input, folder) = (build("bench/kernels/saxpy.cu", options), tempfile::tempdir().unwrap());
        succeeds(zluda().arg("compile").arg(input).arg("-o").arg(folder.path()));
        assert_eq!(files_in(folder.path()), ["saxpy.spv"], "{options:?}");
    }
    let machine_code = build("bench/kernels/saxpy.cu", &["-c", "-gencode=arch=compute_80,code=sm_80"]);
    fails_saying(zluda().args(["compile", "--ir"]).arg(machine_code), &["no PTX"]);
}

#[test]
fn compile_keeps_long_names_apart() {
    let (folder, long) = (tempfile::tempdir().unwrap(), "k".repeat(1000));
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry {long}a() {{ ret; }} .entry {long}b() {{ ret; }}"
    );
    fs::write(folder.path().join("k.ptx"), text).unwrap();
    succeeds(zluda().current_dir(&folder).args(["compile", "k.ptx", "-o", "out"]));
    assert_eq!(files_in(&folder.path().join("out")).len(), 2);
}

#[test]
fn a_filled_cache_serves_the_program() {
    let (program, home) = (build("tests/programs/basics.cu", &["-arch=compute_80"]), tempfile::tempdir().unwrap());
    fs::write(home.path().join("someone else's"), "").unwrap();
    let run = |arguments: &[&str]| succeeds(zluda().args(arguments).env("CUDA_CACHE_PATH", home.path()));
    let program = program.to_str().unwrap();
    assert!(run(&["cache"]).contains(": 0 entries"));
    let filled = run(&["cache", "fill", program, "--kernel", "_Z3addPKfS0_Pfi"]);
    assert!(!filled.contains(": 0 entries"), "{filled}");
    run(&["run", program, "vector_add"]);
    assert_eq!(run(&["cache", "show"]), filled);
    assert!(run(&["cache", "clear"]).contains(": 0 entries"));
    assert!(home.path().join("someone else's").exists());
}

#[test]
fn doctor_passes_its_self_test() {
    let report = succeeds(zluda().arg("doctor"));
    assert!(report.contains("## Intel GPU") && report.contains("313 of 313 cases"), "{report}");
}

#[test]
fn doctor_says_what_is_missing() {
    let home = tempfile::tempdir().unwrap();
    let outcome = outcome(zluda().arg("doctor").env("XDG_DATA_HOME", home.path()).env("ZLUDA_DEVICE", "cpu"));
    assert!(!outcome.status.success() && outcome.stdout.contains("`zluda setup` has not installed"), "{outcome}");
}

#[test]
fn setup_without_python_explains_and_leaves_nothing() {
    let home = tempfile::tempdir().unwrap();
    let mut setup = zluda();
    fails_saying(
        setup.arg("setup").env("XDG_DATA_HOME", home.path()).env("PATH", ""),
        &["License Agreement", "Python with pip"],
    );
    assert_eq!(files_in(&home.path().join("zluda")), ["cpu-runtime.lock"]);
}
