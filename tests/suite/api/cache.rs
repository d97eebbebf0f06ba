//! The kernel cache.

use super::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The kernels that a process with this cache translated or compiled, by its log. It launches `add` in two shapes.
fn compilations(cache: &Path, settings: &[(&str, &str)]) -> usize {
    let process =
        Isolated::default().env("CUDA_CACHE_PATH", cache).env("ZLUDA_LOG", "info").env_remove("CUDA_CACHE_DISABLE");
    let outcome = started(settings.iter().fold(process, |process, (name, value)| process.env(name, value)), || {
        if let Ok(bytes) = std::env::var("FILE_SIZE_LIMIT") {
            let limit = libc::rlimit { rlim_cur: bytes.parse().unwrap(), rlim_max: libc::RLIM_INFINITY };
            // SAFETY: writes past the limit then fail as on a full disk.
            unsafe { (libc::signal(libc::SIGXFSZ, libc::SIG_IGN), libc::setrlimit(libc::RLIMIT_FSIZE, &limit)) };
        }
        let (add, address) = (kernel("add"), zeroed(4));
        let launches = [1, 64].map(|threads| launch(add, [ONE, [threads, 1, 1]], 0, DEFAULT, &[&address, &2_u32]));
        expect!((launches, word(address)), ([CUDA_SUCCESS; 2], 130));
    });
    assert!(!outcome.stderr.contains("kernel step"), "only what is launched is compiled: {outcome}");
    outcome
        .stderr
        .lines()
        .filter(|line| line.contains("translating kernel") || line.contains("compiled kernel"))
        .count()
}

fn folder(cache: &Path) -> PathBuf {
    cache.join("zluda/kernels")
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder(cache)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn with_cache(test: impl FnOnce(&Path)) {
    if ours() {
        // A child ends inside the test, so it must not make a folder that nobody would remove.
        match std::env::var_os("ZLUDA_TEST_CHILD") {
            Some(_) => _ = compilations(Path::new(""), &[]),
            None => test(tempfile::tempdir().unwrap().path()),
        }
    }
}

#[test]
fn a_second_run_compiles_nothing() {
    with_cache(|cache| {
        assert!(compilations(cache, &[]) > 0);
        assert_eq!(compilations(cache, &[]), 0);
        assert!(compilations(cache, &[("CUDA_CACHE_DISABLE", "1")]) > 0);
        for path in entries(cache).into_iter().chain([folder(cache)]) {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
        }
    });
}

#[test]
fn damage_costs_one_recompile() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| *bytes.last_mut().unwrap() ^= 1];
    with_cache(|cache| {
        let cold = compilations(cache, &[]);
        // What a writer leaves when it is killed.
        fs::write(folder(cache).join(".tmpkilled"), b"half an entry").unwrap();
        for damage in damages {
            for path in entries(cache).into_iter().filter(|path| !path.ends_with(".tmpkilled")) {
                let mut bytes = fs::read(&path).unwrap();
                damage(&mut bytes);
                fs::write(path, bytes).unwrap();
            }
            assert_eq!([(); 2].map(|()| compilations(cache, &[])), [cold, 0]);
        }
    });
}

#[test]
fn an_unusable_folder_is_no_error() {
    with_cache(|cache| {
        let file = cache.join("file");
        fs::write(&file, "").unwrap();
        let cold = compilations(&file, &[]);
        assert!(cold > 0);
        assert_eq!(compilations(cache, &[("FILE_SIZE_LIMIT", "2000"), ("ZLUDA_SPIRV_DIR", "")]), cold);
        assert!(entries(cache).iter().all(|path| !path.to_string_lossy().contains("kernels/.tmp")));
        assert!(compilations(cache, &[]) > 0);

        // Another user could have put code there.
        fs::set_permissions(folder(cache), fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(compilations(cache, &[]), cold);
    });
}

#[test]
fn the_oldest_entries_make_room() {
    with_cache(|cache| {
        compilations(cache, &[("CUDA_CACHE_MAXSIZE", "0")]);
        assert_eq!(entries(cache), [] as [PathBuf; 0]);
        let old = fs::File::create(folder(cache).join("old")).unwrap();
        old.set_len(1_000_000).and(old.set_modified(std::time::UNIX_EPOCH)).unwrap();
        compilations(cache, &[("CUDA_CACHE_MAXSIZE", "1000000")]);
        assert!(!folder(cache).join("old").exists());
        assert_eq!(compilations(cache, &[]), 0);
    });
}

#[test]
fn processes_fill_one_cache_together() {
    with_cache(|cache| {
        let name = thread::current().name().unwrap().to_owned();
        thread::scope(|scope| {
            for _ in 0..6 {
                thread::Builder::new().name(name.clone()).spawn_scoped(scope, || compilations(cache, &[])).unwrap();
            }
        });
        assert_eq!(compilations(cache, &[]), 0);
    });
}
