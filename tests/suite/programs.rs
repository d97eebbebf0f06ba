//! The CUDA programs in `tests/programs`, built by nvcc, against their output on NVIDIA hardware.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use conformance::Tolerance;
use tests::{Limits, Verdicts, is_selected, program};
use toolchain::cuda::Nvcc;

fn path_of(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(name).with_extension(extension)
}

/// A program's first line may be `// nvcc:` with options and more sources.
fn build(name: &str, nvcc: &Nvcc, options: &[&str]) -> Result<PathBuf> {
    let source = path_of(name, "cu");
    let text = fs::read_to_string(&source)?;
    let own = text.lines().next().and_then(|line| line.strip_prefix("// nvcc:")).unwrap_or("").split_whitespace();
    let (more_sources, mut options): (Vec<&str>, Vec<&str>) =
        own.chain(options.iter().copied()).partition(|word| word.ends_with(".cu"));
    if !options.iter().any(|option| option.starts_with("-arch")) {
        options.push("-arch=compute_80");
    }
    let sources: Vec<PathBuf> =
        [source].into_iter().chain(more_sources.iter().map(|more| path_of(more, "cu"))).collect();
    nvcc.build(&sources, &options)
}

fn check_program(label: &str, name: &str, nvcc: Result<Nvcc>, options: &[&str]) {
    let recording = fs::read_to_string(path_of(name, "expected")).unwrap();
    let recorded: Vec<(&str, &str)> = recording.split("## ").filter_map(|section| section.split_once('\n')).collect();
    let full_name = |case: &str| format!("programs/{label}/{case}");
    let selected: Vec<_> = recorded.iter().filter(|(case, _)| is_selected(&full_name(case))).collect();
    let mut verdicts = Verdicts::default();
    if !selected.is_empty() {
        let executable = build(name, &nvcc.unwrap(), options).unwrap();
        let listed = Limits::default().run(program(&executable).arg("--list")).unwrap().stdout;
        assert!(listed.lines().eq(recorded.iter().map(|(case, _)| *case)), "{name}.expected needs recording again");
        for (case, expected) in selected {
            let failure = check_case(&executable, case, expected).err();
            let failure = failure.map(|error| format!("{error}\n    rerun: {} {case}", executable.display()));
            verdicts.add(&full_name(case), failure);
        }
    }
    verdicts.conclude();
}

fn check_case(executable: &Path, case: &str, expected: &str) -> Result<()> {
    let outcome = Limits { seconds: 180, ..Limits::default() }.run(program(executable).arg(case))?;
    let stderr: String = outcome.stderr.lines().take(4).map(|line| format!("\n    {line}")).collect();
    let last_line = outcome.stdout.lines().last().unwrap_or("");
    let ending = outcome.exceeded.unwrap_or_else(|| outcome.status.to_string());
    ensure!(outcome.status.success(), "{ending} after {last_line:.100}{stderr}");
    let differences: Vec<String> = (outcome.stdout.lines().zip(expected.lines()).enumerate())
        .filter_map(|(index, (got, want))| Some(format!("line {}: {}", index + 1, difference(got, want)?)))
        .collect();
    ensure!(differences.is_empty(), "{}{stderr}", differences[..differences.len().min(4)].join("\n    "));
    let (got, want) = (outcome.stdout.lines().count(), expected.lines().count());
    ensure!(got == want, "{got} lines, expected {want}{stderr}");
    Ok(())
}

/// Lines must be equal, except that numbers after `~RELATIVE,ABSOLUTE:` may differ by that much.
fn difference(got: &str, want: &str) -> Option<String> {
    if got == want {
        return None;
    }
    let (label, wanted) = want.split_once(": ").unwrap_or_default();
    let found = got.strip_prefix(label).and_then(|rest| rest.strip_prefix(": "));
    let Some(found) = found.filter(|found| found.split(' ').count() == wanted.split(' ').count()) else {
        return Some(format!("{got:?}, expected {want:?}"));
    };
    let bounds = label.rsplit_once(" ~").and_then(|(_, bounds)| bounds.split_once(','));
    let near = |got: &str, want: &str| {
        let (relative, absolute) = bounds?;
        let tolerance = Tolerance { relative: relative.parse().ok()?, absolute: absolute.parse().ok()? };
        Some(tolerance.admits(got.parse().ok()?, want.parse().ok()?))
    };
    let pairs = found.split(' ').zip(wanted.split(' ')).enumerate();
    let mut wrong = pairs.filter(|(_, (got, want))| got != want && near(got, want) != Some(true));
    let (index, (got, want)) = wrong.next()?;
    Some(format!("{label}: value {index} is {got}, expected {want} ({} more differ)", wrong.count()))
}

#[test]
fn lines_differ_only_beyond_their_tolerance() {
    assert_eq!(difference("a ~0.1,0: 1.05 nan", "a ~0.1,0: 1 nan"), None);
    for (got, want) in [("a ~0.1,0: 1.2", "a ~0.1,0: 1"), ("a: 1.05", "a: 1"), ("a: 1", "a: 1 2"), ("b", "a")] {
        assert!(difference(got, want).is_some(), "{got} passed for {want}");
    }
}

macro_rules! programs {
    ($($test:ident: $name:literal, $nvcc:ident, $options:expr;)*) => {
        $(
            #[test]
            fn $test() {
                check_program(stringify!($test), $name, Nvcc::$nvcc(), &$options);
            }
        )*

        #[test]
        fn every_program_has_a_test() {
            for entry in fs::read_dir(path_of("", "")).unwrap() {
                let file = entry.unwrap().file_name().into_string().unwrap();
                assert!(file.strip_suffix(".cu").is_none_or(|name| [$($name),*].contains(&name)), "{file}");
            }
        }
    };
}

programs! {
    basics: "basics", new, [];
    basics_cudart_12: "basics", with_runtime_12, ["-arch=sm_75"];
    basics_debug: "basics", new, ["-G"];
    basics_lineinfo_per_thread: "basics", new, ["-lineinfo", "--default-stream=per-thread", "-no-compress", "-arch=sm_86"];
    basics_newest_target: "basics", new, ["-arch=sm_120"];
    calls: "calls", new, [];
    curand: "curand", new, [];
    linked: "linked", new, [];
    linked_cudart_12_debug: "linked", with_runtime_12, ["-G", "-arch=sm_80"];
    maths: "maths", new, [];
    mma: "mma", new, [];
    rows: "rows", new, [];
    services: "services", new, [];
    services_debug: "services", new, ["-G"];
    sm90: "sm90", new, [];
    synchronisation: "synchronisation", new, [];
    textures: "textures", new, [];
    thrust: "thrust", new, [];
    wmma: "wmma", new, [];
}
