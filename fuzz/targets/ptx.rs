//! Any text is compiled or refused. An internal error is a fault, like a panic.
#![no_main]

use ptx::{Error, ErrorKind, Launch, Module, Specialisation, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = compile(text) {
        assert!(error.kind != ErrorKind::Internal, "{error}");
    }
});

fn compile(text: &str) -> Result<(), Error> {
    let module = Module::parse(text.to_owned())?;
    module.data().image(1 << 40);
    let target = Target::named(["cpu", "bmg", "tgllp"][text.len() % 3]).expect("a known target");
    let specialisation = if text.len().is_multiple_of(4) { Specialisation::General } else { Specialisation::Tuned };
    for (index, kernel) in module.kernels().iter().enumerate() {
        module.resources(index)?;
        let parameters = vec![0; kernel.parameter_bytes as usize];
        let launch = Launch {
            grid: [4, 1, 1],
            block: [128, 1, 1],

            parameters: &parameters,
            is_buffer: |_| true,
            ..Launch::default()
        };
        assert!(module.compile(index, &target, &launch, specialisation)?.accepts(&launch));
    }
    Ok(())
}
