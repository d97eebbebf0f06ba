//! The compiler's refusals and its host-side helpers. What kernels compute is tested by running them, in `tests`.

use std::{env, fs};

use ptx::abi::services;
use ptx::{Error, ErrorKind, Launch, Module, Specialisation, Target};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// The body starts on line 6.
fn module(body: &str) -> String {
    format!(
        "{HEADER}.entry k(.param .u64 out) {{\n.reg .b32 %r<4>; .reg .b64 %d; ld.param.u64 %d, [out];\n{body}\nret;\n}}\n"
    )
}

fn compile(text: &str) -> Result<Vec<u32>, Error> {
    let launch =
        Launch { grid: [1; 3], block: [64, 1, 1], parameters: &[0; 8], is_buffer: |_| true, ..Launch::default() };
    let target = Target::named("bmg").unwrap();
    Ok(Module::parse(text.into())?.compile(0, &target, &launch, Specialisation::Tuned)?.spirv)
}

#[test]
fn malformed_text_is_invalid_at_its_line() {
    for (body, cause) in [
        ("frob.u32 %r0, %r1;", "frob"),
        ("add.u32.wibble %r0, %r1, %r2;", "wibble"),
        ("add.u32 %r0, %r1;", "operands"),
        ("add %r0, %r1, %r2;", "type"),
        ("add.u32 %r0, %r1, %r9;", "%r9"),
        ("bra NOWHERE;", "NOWHERE"),
        ("add.u32 %r0, , %r1;", ""),
        ("mov.u32 %r0, #;", ""),
    ] {
        let error = Module::parse(module(body)).err().unwrap_or_else(|| panic!("{body} loads"));
        let line = error.location.as_ref().map(|location| location.line);
        assert!(
            error.kind == ErrorKind::Invalid && line == Some(6) && error.message.contains(cause),
            "{body}: {error}"
        );
    }
}

#[test]
fn what_we_cannot_run_loads_and_names_its_kernel_and_line() {
    for body in [
        "wgmma.fence.sync.aligned;",
        "tcgen05.wait::ld.sync.aligned;",
        "mapa.u64 %d, %d, 1;",
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%r0], [%d, {%r1}], [%r2];",
    ] {
        let text = module(body);
        let error = Module::parse(text).unwrap_or_else(|error| panic!("{error}")).resources(0).unwrap_err();
        let (shown, opcode) = (error.to_string(), body.split([' ', ';']).next().unwrap());
        assert_eq!(error.kind, ErrorKind::Unsupported, "{shown}");
        assert!(shown.starts_with("kernel k: line 6") && shown.contains(opcode), "{shown}");
    }
}

#[test]
fn a_kernel_that_needs_a_cluster_of_several_blocks_is_refused() {
    let resources = |shape| {
        let text = format!("{HEADER}.entry k() .reqnctapercluster {shape} {{ barrier.cluster.wait; ret; }}");
        Module::parse(text).unwrap().resources(0).map(drop).map_err(|error| error.kind)
    };
    assert_eq!([resources("1, 1, 1"), resources("1, 2")], [Ok(()), Err(ErrorKind::Unsupported)]);
}

#[test]
fn input_past_a_limit_is_invalid() {
    let nested = |open: &str, inside: &str, close: &str| open.repeat(100_000) + inside + &close.repeat(100_000);
    for text in [
        module(&nested("{", "", "}")),
        module(&format!("mov.u32 %r0, {};", nested("(", "1", ")"))),
        module(".reg .b32 %many<4000000000>;"),
        module(
            ".local .b8 frame[100000000]; cvta.local.u64 %d, frame; st.global.u64 [%d], %d; ld.u8 %r0, [%d]; st.u8 [%d+1], %r0;",
        ),
        module(".shared .b8 tile[100000000]; st.shared.u8 [tile], %r0;"),
        module(".shared .align 1048576 .b8 tile[4];"),
        format!("{HEADER}.global .b8 huge[1000000][1000000];"),
        format!("{HEADER}.global .b8 wraps[4294967296][4294967296];"),
        format!("{HEADER}.entry k(.param .b8 big[40000]) {{ ret; }}"),
    ] {
        assert_eq!(compile(&text).err().map(|error| error.kind), Some(ErrorKind::Invalid), "{text:.200}");
    }
}

#[test]
fn long_runs_of_operators_do_not_exhaust_the_stack() {
    let store = |value: String| compile(&module(&format!("mov.u32 %r0, {value}; st.global.u32 [%d], %r0;")));
    assert_eq!(store("0".to_owned() + &"+1".repeat(100_000)), store("100000".into()));
    assert_eq!(store("-~".repeat(100_000) + "0"), store("100000".into()));
}

#[test]
fn layout_of_the_text_does_not_change_the_code() {
    let clean = module("mov.u32 %r0, %tid.x;\nadd.u32 %r1, %r0, 16;\nst.global.u32 [%d], %r1;");
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " // caf\u{e9} }\n").replace(", ", " ,/* ; */\t"),
        clean.replace("st.global.u32", "st.u32.global").replace("16", "0x10U"),
        clean.trim_end().replace(";\n", ";"),
        format!("\u{feff}{clean}"),
        format!("{clean}.file 1 \"k.cu\"\n.section .debug_info {{\n.b32 12\n.b8 1, 2\n.b64 k\n}}\n"),
    ] {
        assert!(compile(&variant).unwrap() == compile(&clean).unwrap(), "{variant}");
    }
}

#[test]
fn printf_formats_as_c_does() {
    for (directive, argument, expected) in [
        ("%hhd", 300, "44"),
        ("%zu", 1 << 40, "1099511627776"),
        ("%.0d", 0, ""),
        ("%#.0o", 0, "0"),
        ("%-+6d", 7, "+7    "),
        ("%g", 100_000f64.to_bits(), "100000"),
        ("%g", 999_999.5f64.to_bits(), "1e+06"),
        ("%.2a", 1.999f64.to_bits(), "0x2.00p+0"),
        ("%08.2F", f64::NEG_INFINITY.to_bits(), "    -INF"),
        ("%.0f", 0.5f64.to_bits(), "0"),
    ] {
        let contents = [&[1], directive.as_bytes(), &argument.to_le_bytes(), &[0]].concat();
        let record = [&(contents.len() as u32 + 4).to_le_bytes(), &contents[..]].concat();
        assert_eq!(String::from_utf8_lossy(&services::render(&record).stdout), expected, "{directive}");
        // The buffer can fill up in the middle of a record.
        assert_eq!(services::render(&record[..record.len() - 1]), services::Output::default());
    }
}

#[test]
fn the_coverage_table_is_current() {
    const MARK: &str = "<!-- coverage -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/ptx.md");
    let page = fs::read_to_string(path).unwrap();
    let current = [page.split(MARK).next().unwrap(), MARK, &ptx::coverage()].concat();
    if env::var_os("ZLUDA_BLESS").is_some() {
        fs::write(path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run `ZLUDA_BLESS=1 cargo test -p ptx`");
}
