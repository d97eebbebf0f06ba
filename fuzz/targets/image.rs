//! The readers of fatbins, cubins and host files.
#![no_main]

use cuda_api::image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = image::modules_in_host_file(bytes, 80);
    if let Ok(texts) = image::ptx(bytes, 80) {
        assert_eq!(image::ptx(&image::linked_image(&texts), 80), Ok(texts));
    }
});
