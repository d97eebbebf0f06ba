fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    zluda_paths::layout::answer_to_libcuda()
}
