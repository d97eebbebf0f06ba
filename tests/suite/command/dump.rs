//! `zluda run --dump` and `zluda replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;

use cuda_api::export_tables::Table;
use cuda_api::*;
use serde_json::Value;
use tempfile::TempDir;
use tests::{Api, Context, Isolated, Limits, check};
use toolchain::cuda::Nvcc;
use toolchain::workspace;

use super::{build, fails_saying, outcome, succeeds, zluda};

const SOURCE: &str = "tests/dumps/reach.cu";
const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

fn reach() -> PathBuf {
    build(SOURCE, &["-arch=compute_80"])
}

/// Recorded from `reach.cu` on an H200, in the first version of the format. It must never be recorded again.
fn from_nvidia() -> PathBuf {
    workspace::root().join("tests/dumps/version-1")
}

struct Dump(TempDir);

impl Dump {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("a dump")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder().join("process-1").join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap()
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.file(name)).unwrap();
        change(&mut bytes);
        fs::write(self.file(name), bytes).unwrap();
    }

    fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        assert!(text.contains(old), "{name} lacks {old}");
        fs::write(self.file(name), text.replacen(old, new, 1)).unwrap();
    }

    fn run(&self, options: &[&str], program: &Path) -> Command {
        let mut command = zluda();
        command.arg("run").arg("--dump").arg(self.folder()).args(options).arg("--").arg(program);
        command
    }

    /// Records a program, which must print what it prints without a dump.
    #[track_caller]
    fn of(program: &Path, arguments: &[&str], options: &[&str]) -> Self {
        let dump = Self::new();
        let plain = outcome(zluda().arg("run").arg(program).args(arguments));
        let recorded = outcome(dump.run(options, program).args(arguments));
        assert!(plain.status.success() && !plain.stdout.is_empty(), "{plain}");
        assert_eq!(recorded.to_string(), plain.to_string());
        dump
    }

    /// Records `body`, which is part of the calling test and gets the recorder as its driver.
    fn of_calls(body: impl FnOnce(Context)) -> Self {
        // The child makes a folder too, and exits without dropping it.
        let dump = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let (recorder, unused) = (tests::command().with_file_name("dump/libcuda.so.1"), dump.0.path());
        Isolated::default().env("ZLUDA_DUMP_DIR", dump.folder()).run(|| {
            fs::remove_dir(unused).unwrap();
            body(Context::primary(Api::open(&recorder).unwrap(), 0).unwrap());
        });
        dump
    }

    fn copy_of(original: &Path) -> Self {
        let dump = Self::new();
        succeeds(Command::new("cp").arg("-r").arg(original).arg(dump.folder()));
        dump
    }

    fn replay(&self, options: &[&str]) -> Command {
        let mut command = zluda();
        command.arg("replay").arg(self.folder()).args(options);
        command
    }

    #[track_caller]
    fn replays(&self, options: &[&str], matching: u32, uncompared: u32) {
        let report = succeeds(&mut self.replay(options));
        assert!(report.ends_with(&format!("\n{matching} match, 0 differ, {uncompared} not compared\n")), "{report}");
    }

    #[track_caller]
    fn says(&self, name: &str, parts: &[&str]) {
        let text = self.text(name);
        parts.iter().for_each(|part| assert!(text.contains(part), "{name} lacks {part:?}:\n{text:.4000}"));
    }

    fn events(&self) -> Vec<Value> {
        serde_json::from_str(&self.text("timeline.json")).unwrap()
    }
}

#[test]
fn a_program_is_logged_captured_and_replayed() {
    let dump = Dump::of(&reach(), &[], &[]);
    dump.replays(&[], 8, 0);
    dump.says(
        "calls.log",
        &[" thread 1 cuInit(Flags: 0) = CUDA_SUCCESS [", "bytesize: 512) = CUDA_SUCCESS, *dptr: 0x"],
    );
    dump.says("calls.log", &["name: \"in_struct\")", "blockDimX: 64", "<launch 2: in_struct>"]);
    assert!(dump.text("calls.log").ends_with(&dump.text("summary.txt")));
    assert_eq!(dump.text("summary.txt").matches(": none\n").count(), 4);
    dump.says("modules/1-1.ptx", &[".entry reverse_list("]);
    dump.says("launches.jsonl", &["parameter 0, offset 16", "variable weights", "the pointer at offset 8 of buffer"]);
    assert!(dump.events().iter().any(|event| event["name"] == "from_end" && event["dur"].as_f64() > Some(0.0)));

    let files = ["..", ".", "modules", "calls.log", "memory.bin", "launches.jsonl", "modules/1-1.ptx", "dump.json"];
    for file in files {
        assert_eq!(dump.file(file).metadata().unwrap().permissions().mode() & 0o077, 0, "others can read {file}");
    }
}

#[test]
fn cudart_12_and_separate_compilation_are_captured() {
    let sources = [workspace::root().join(SOURCE)];
    let program = Nvcc::with_runtime_12().unwrap().build(&sources, &["-arch=sm_80", "-rdc=true"]).unwrap();
    Dump::of(&program, &[], &[]).replays(&[], 8, 0);
}

#[test]
fn a_dump_from_nvidia_hardware_replays_here() {
    let dump = Dump::copy_of(&from_nvidia());
    dump.replays(&["--tolerance=1e-5"], 8, 0);
    dump.replays(&["--kernels=^[^a]"], 7, 0);
    fails_saying(&mut dump.replay(&[]), &["launch 8 (approximate): buffer 0x", "(parameter 0) differs at offset"]);
}

#[test]
fn replay_names_the_first_wrong_launch_buffer_and_offset() {
    let dump = Dump::copy_of(&from_nvidia());
    dump.replace("modules/1-1.ptx", ", 1000;", ", 1001;");
    dump.replace("modules/1-1.ptx", ", 85;", ", 84;");
    let first =
        ["launch 1 (interior)", "(parameter 0) differs at offset 48: got 0x000003f5, recorded 0x000003f4; 64 of"];
    fails_saying(&mut dump.replay(&["--tolerance=0.1"]), &first);
    let all = outcome(&mut dump.replay(&["--tolerance=0.1", "--keep-going"]));
    assert!(all.stdout.ends_with("6 match, 2 differ, 0 not compared\n"), "{all}");
    dump.replays(&["--launch=2"], 1, 0);
}

#[test]
fn launches_are_chosen_by_pattern_and_limit() {
    Dump::of(&reach(), &[], &["--dump-kernels=^in|list"]).replays(&[], 3, 0);
    let none = Dump::of(&reach(), &[], &["--dump-limit=0"]);
    none.says("summary.txt", &["interior: the dump has reached its size limit"]);
    fails_saying(&mut none.replay(&[]), &["no launch was compared"]);
}

#[test]
fn the_limit_holds_and_unchanged_memory_is_stored_once() {
    const POKE: &str =
        ".entry poke(.param .u64 p) { .reg .b64 %d; ld.param.u64 %d, [p]; red.global.add.u32 [%d], 1; ret; }";
    let dump = Dump::of_calls(|context| {
        let module = context.load(&format!("{HEADER}{POKE}")).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let noise = context.upload(&Vec::from_iter((0..1 << 20).map(|_| random.u64(..)))).unwrap();
        let mut huge = 0;
        // SAFETY: the pointer is to a local, and the kernel touches one word.
        unsafe {
            check(context.api.cuMemAlloc_v2(&mut huge, (1 << 30) + 1), "cuMemAlloc").unwrap();
            for address in [noise.address, huge, noise.address + (5 << 20)] {
                module.kernel("poke").unwrap().launch([1; 3], [1; 3], &[&address]).unwrap();
            }
        }
    });
    dump.says("summary.txt", &["poke: the memory that it reaches could pass the dump's size limit"]);
    assert_eq!(dump.file("memory.bin").metadata().unwrap().len() >> 20, 10);
    dump.replays(&[], 2, 0);
}

#[test]
fn a_crash_leaves_the_dump_readable() {
    let dump = Dump::new();
    assert_eq!(outcome(dump.run(&[], &reach()).arg("crash")).status.code(), None);
    assert!(dump.events().iter().any(|event| event["name"] == "count"));
    dump.replays(&[], 1, 0);

    let dump = Dump::copy_of(&from_nvidia());
    dump.edit("launches.jsonl", |bytes| bytes.truncate(bytes.len() - 5));
    dump.replays(&[], 7, 1);
}

#[test]
fn programs_that_a_capture_could_disturb_run_as_before() {
    Dump::of(&reach(), &["threads"], &[]).replays(&[], 41, 0);
    for (case, reason, uncompared) in [
        ("graph", "count: a graph was being built", 0),
        ("wait", "await_host: the device did not fall idle", 1),
        ("trap", "fail: cuCtxSynchronize: CUDA_ERROR_LAUNCH_FAILED", 1),
    ] {
        let dump = Dump::of(&reach(), &[case], &["--dump-wait=2"]);
        dump.says("summary.txt", &[reason]);
        dump.replays(&[], 1, uncompared);
    }
    Dump::of(&build(SOURCE, &["-arch=compute_80", "-DPRINTS"]), &["prints"], &[]).replays(&[], 2, 0);
}

#[test]
fn each_process_gets_a_dump_of_its_own() {
    let dump = Dump::new();
    succeeds(dump.run(&[], "sh".as_ref()).args(["-c", r#"cd /; "$0" one & "$0" two; wait"#]).arg(reach()));
    assert_eq!(super::files_in(&dump.folder()), ["process-1", "process-2"]);
    dump.replays(&[], 2, 0);
}

#[test]
fn the_summary_names_what_we_lack_and_names_stay_text() {
    let dump = Dump::of_calls(|context| {
        let module = context.load(super::TWO_KERNELS).unwrap();
        assert!(module.kernel("../../escape\n\"").is_err() && context.load("not PTX").is_err());
        // SAFETY: the kernel has no parameters, and the pointer is to a local.
        unsafe {
            assert!(module.kernel("bad").and_then(|kernel| kernel.launch([1; 3], [1; 3], &[])).is_err());
            assert_eq!(context.api.cuVDPAUGetDevice(&mut 0, 0, null_mut()), CUDA_ERROR_NOT_SUPPORTED);
        }
    });
    dump.says(
        "summary.txt",
        &["lacks:\n  cuVDPAUGetDevice\nOther", "kernel bad: line 5", "wgmma.fence", "2-1.ptx: line 1"],
    );
    dump.says("modules/1-errors.txt", &["kernel bad: line 5"]);
    dump.says("calls.log", &[r#"name: "../../escape\n\"") = CUDA_ERROR_NOT_FOUND"#]);
    assert!(dump.events().iter().any(|event| event["args"]["result"] == "CUDA_ERROR_NOT_FOUND"));
    assert_eq!(super::files_in(&dump.file("modules")), ["1-1.ptx", "1-errors.txt", "2-1.ptx", "2-errors.txt"]);
}

#[test]
fn modules_from_cuda_11s_private_table_are_captured() {
    let dump = Dump::of_calls(|context| {
        let (api, out) = (context.api, context.zeroed::<u32>(1).unwrap());
        let (mut table, mut module, mut function) = (std::ptr::null(), CUmodule::default(), CUfunction::default());
        let (id, fatbin) =
            (Table::Runtime.id().map(|byte| byte as _), image::linked_image(&[super::TWO_KERNELS.into()]));
        let (wrapper, mut arguments) = ([0x1_466243b1, fatbin.as_ptr() as usize, 0], [&raw const out.address as _]);
        type Load = extern "C" fn(&mut CUmodule, &[usize; 3], usize, usize, u32) -> CUresult;
        // SAFETY: that is the type of slot 6, and the kernel writes one word.
        unsafe {
            check(api.cuGetExportTable(&mut table, &CUuuid { bytes: id }), "the table").unwrap();
            check((*table.cast::<Load>().add(6))(&mut module, &wrapper, 0, 0, 0), "loading").unwrap();
            check(api.cuModuleGetFunction(&mut function, module, c"good".as_ptr()), "the kernel").unwrap();
            let status =
                api.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, CUstream(0), arguments.as_mut_ptr(), null_mut());
            check(status, "the launch").unwrap();
        }
    });
    dump.replays(&[], 1, 0);
}

#[test]
fn a_damaged_dump_gets_a_clear_error() {
    let refuses = |damage: &dyn Fn(&Dump), parts: &[&str]| {
        let dump = Dump::copy_of(&from_nvidia());
        damage(&dump);
        let outcome = Limits { seconds: 30, megabytes: 1024 }.run(&mut dump.replay(&[])).unwrap();
        assert!(
            outcome.status.code() == Some(1) && parts.iter().all(|part| outcome.stderr.contains(part)),
            "{outcome}"
        );
    };
    refuses(&|dump| dump.edit("memory.bin", |bytes| bytes[30] ^= 1), &["damaged", "memory.bin, at byte 0"]);
    refuses(&|dump| dump.edit("memory.bin", Vec::clear), &["damaged", "memory.bin", "ends early"]);
    refuses(&|dump| dump.edit("dump.json", Vec::clear), &["damaged", "dump.json"]);
    refuses(&|dump| dump.replace("dump.json", "\"version\": 1", "\"version\": 99"), &["format version 99"]);
    refuses(&|dump| dump.replace("launches.jsonl", "\"grid\"", "grid"), &["damaged", "launches.jsonl, line 1"]);
    refuses(&|dump| dump.replace("launches.jsonl", "\"size\":", "\"size\":999999999999"), &["damaged", "do not fit"]);
    refuses(&|dump| dump.replace("launches.jsonl", "\"parts\":1", "\"parts\":4000000000"), &["damaged", "1-2.ptx"]);
    refuses(
        &|dump| dump.replace("launches.jsonl", "\"interior\"", "\"../x\""),
        &["launch 1 (../x)", "lacks this kernel"],
    );
    refuses(&|dump| fs::remove_file(dump.file("modules/1-1.ptx")).unwrap(), &["damaged", "1-1.ptx"]);
    refuses(&|dump| fs::remove_dir_all(dump.file("")).unwrap(), &["holds no dump"]);
    let lengthen = |dump: &Dump| fs::File::options().write(true).open(dump.file("modules/1-1.ptx"))?.set_len(1 << 40);
    refuses(&|dump| lengthen(dump).unwrap(), &["1-1.ptx", "limit of 512 MiB"]);
}

#[test]
fn bad_options_are_refused_before_the_program_starts() {
    let dump = Dump::new();
    fails_saying(&mut dump.run(&["--driver=missing.so"], "true".as_ref()), &["cannot load", "missing.so"]);
    assert_eq!(outcome(&mut dump.run(&["--dump-kernels=("], "true".as_ref())).status.code(), Some(2));
    fs::write(dump.folder(), "a file").unwrap();
    fails_saying(&mut dump.run(&[], "true".as_ref()), &["cannot write to"]);
}
