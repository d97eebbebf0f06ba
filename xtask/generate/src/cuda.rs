//! The driver API's types and its table of entry points.

use crate::header::Header;
use anyhow::{Context, Result};
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

/// The headers, with stand-ins for what they take from packages that the toolkit does not include.
const SOURCE: &str = "
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
typedef unsigned GLenum, GLuint, VdpDevice, VdpVideoSurface, VdpOutputSurface;
typedef int EGLint;
typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;
#define VdpGetProcAddress void
#include <cudaGL.h>
#include <cudaEGL.h>
#include <cudaVDPAU.h>
CUresult cuProfilerInitialize(const char *configFile, const char *outputFile, unsigned outputMode);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
";
const STAND_INS: [&str; 3] = ["GL/gl.h", "EGL/egl.h", "EGL/eglext.h"];
const VERSION_HEADERS: [&str; 5] = ["", "GL", "EGL", "VDPAU", "Profiler"];

const TABLE: &str = "\
/// Calls the macro `$callback` with every exported function. Each returns `CUresult`, and is written
///
/// ```text
/// fn symbol(name: Type, ...) [\"name for cuGetProcAddress\", first version, is per-thread, plain twin];
/// ```
///
/// The plain twin of a `_ptds` or `_ptsz` function is the one that differs only in what stream 0 means; that of any
/// other function is itself. The types must be in scope.
#[macro_export]
macro_rules! entry_points {
    ($callback:ident) => { $callback! {
";

pub fn generate(include: &Path) -> Result<(String, String)> {
    let stand_ins = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/empty-headers");
    for header in STAND_INS.map(|name| stand_ins.join(name)) {
        std::fs::create_dir_all(header.parent().context("no parent")?)?;
        std::fs::write(header, "")?;
    }
    let header = Header::read(
        bindgen::builder()
            .header_contents("all.h", SOURCE)
            .clang_args([include, &stand_ins].map(|folder| format!("-I{}", folder.display())))
            .allowlist_function("cu.*")
            .allowlist_type("CU.*")
            .allowlist_var("CU.*"),
    )?;

    // The n-th symbol of a name (plain, _v2, _v3) has the n-th version among that name's function-pointer types.
    let pointer_type = Regex::new(r"\*\s*PFN_(cu\w+)_v(\d{4,})(_pt..)?\)")?;
    let mut versions = BTreeMap::<(String, bool), BTreeSet<u32>>::new();
    for infix in VERSION_HEADERS {
        for found in
            pointer_type.captures_iter(&std::fs::read_to_string(include.join(format!("cuda{infix}Typedefs.h")))?)
        {
            versions.entry((found[1].to_owned(), found.get(3).is_some())).or_default().insert(found[2].parse()?);
        }
    }
    versions.entry(("cuProfilerInitialize".into(), false)).or_default().insert(4000);
    let symbol_parts = Regex::new(r"^((\w+?)(?:_v\d)?)(_pt..)?$")?;
    let mut table = String::from(TABLE);
    for (symbol, parameters) in header.functions() {
        let parts = symbol_parts.captures(&symbol).context("odd symbol")?;
        let (twin, name, per_thread) = (&parts[1], &parts[2], parts.get(3).is_some());
        let version = versions.get_mut(&(name.to_owned(), per_thread)).and_then(BTreeSet::pop_first);
        let version = version.with_context(|| format!("{symbol} has no version"))?;
        writeln!(table, "        fn {symbol}({parameters}) [{name:?}, {version}, {per_thread}, {twin}];")?;
    }
    Ok((header.types()?, table + "    } };\n}\n"))
}
