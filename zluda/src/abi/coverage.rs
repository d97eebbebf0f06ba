//! Keeps the table in `docs/driver-api.md` true. `ZLUDA_BLESS=1 cargo test -p zluda` rewrites it.

use cuda_api::ENTRY_POINTS;
use std::collections::{BTreeMap, BTreeSet};

/// The first area with a word that the function's name contains.
const AREAS: [(&str, &str); 22] = [
    ("Graphics and video interop", "Graphics GL VDPAU External NvSci Cig"),
    ("Green contexts", "Green DevResource DevSm ExecAffinity"),
    ("Multicast and NVLink fabric", "Multicast Fabric LogicalEndpoint Clique"),
    ("RDMA and decompression hardware", "GPUDirect HandleForAddress Decompress"),
    ("Checkpoints and core dumps", "Checkpoint Coredump"),
    ("Tensor maps", "TensorMap"),
    ("Sharing between processes", "Ipc Shareable ExportPointer ImportPointer"),
    ("Texture and surface references", "TexRef SurfRef"),
    ("Stream capture", "apture Capturing"),
    ("Graphs", "Graph UserObject"),
    ("Copies and fills", "Memcpy Memset"),
    ("Arrays, textures and surfaces", "Array Tex Surf"),
    ("Pools", "Pool AllocAsync FreeAsync"),
    ("Launches and occupancy", "Launch cuParam Occupancy"),
    ("Modules, libraries and linking", "Module Library Link"),
    ("Functions and kernels", "Func Kernel"),
    ("Contexts", "Ctx"),
    ("Streams", "Stream"),
    ("Events", "Event"),
    ("Devices", "cuDevice"),
    ("Memory", "cuMem Pointer"),
    ("Start-up, errors and logs", "cu"),
];

fn table() -> String {
    // A function counts as implemented if its newest form is.
    let mut newest = BTreeMap::new();
    for (entry, path) in
        ENTRY_POINTS.iter().zip(super::exports::implementations()).filter(|(entry, _)| !entry.per_thread)
    {
        newest.insert(entry.name, path.contains("::api::"));
    }
    let mut areas = vec![[BTreeSet::new(), BTreeSet::new()]; AREAS.len()];
    for (name, implemented) in newest {
        let area = AREAS.iter().position(|(_, words)| words.split(' ').any(|word| name.contains(word))).unwrap();
        areas[area][usize::from(implemented)].insert(format!("`{name}`"));
    }
    let [missing, present] = [0, 1].map(|which| areas.iter().map(|area| area[which].len()).sum::<usize>());
    let row = |((area, _), [missing, present]): (&(&str, &str), &[BTreeSet<String>; 2])| {
        let names = if present.is_empty() { "all".into() } else { Vec::from_iter(missing.iter().cloned()).join(", ") };
        format!("| {area} | {} of {} | {names} |\n", present.len(), present.len() + missing.len())
    };
    format!(
        "{present} of {} functions are implemented. With their versions and per-thread twins they are {} exports.\n\n\
         | Area | Implemented | Missing |\n|---|---|---|\n{}",
        present + missing,
        ENTRY_POINTS.len(),
        AREAS.iter().zip(&areas).rev().map(row).collect::<String>()
    )
}

#[test]
fn the_documented_coverage_is_that_of_the_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/driver-api.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once("<!-- coverage -->\n").unwrap();
    let (documented, after) = rest.split_once("<!-- /coverage -->").unwrap();
    if std::env::var_os("ZLUDA_BLESS").is_some() {
        return std::fs::write(path, format!("{before}<!-- coverage -->\n{}<!-- /coverage -->{after}", table()))
            .unwrap();
    }
    assert_eq!(documented, table(), "set ZLUDA_BLESS=1 to rewrite the page");
}
