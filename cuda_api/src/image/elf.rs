//! Object files: cubins, which hold their PTX when built with line information, and host files, which hold fatbins.

use super::{Error, check_size, fatbin, join, malformed, text};
use object::elf::FileHeader64;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection};

pub const MAGIC: [u8; 4] = object::elf::ELFMAG;

/// The length of a cubin, given a way to see its first so many bytes.
pub fn length<'a>(prefix: impl Fn(usize) -> &'a [u8]) -> Result<usize, Error> {
    type Header = FileHeader64<LittleEndian>;
    let header = Header::parse(prefix(size_of::<Header>())).map_err(malformed)?;
    let table_bytes = u64::from(header.e_shnum(LittleEndian)) * u64::from(header.e_shentsize(LittleEndian));
    let program_bytes = u64::from(header.e_phnum(LittleEndian)) * u64::from(header.e_phentsize(LittleEndian));
    let tables_end = (header.e_shoff(LittleEndian).saturating_add(table_bytes))
        .max(header.e_phoff(LittleEndian).saturating_add(program_bytes));
    let sections = header.section_headers(LittleEndian, prefix(check_size(tables_end)?)).map_err(malformed)?;

    // Sections of NVIDIA's own types, such as shared memory, have a size but take no room in the file.
    let stored = sections.iter().filter(|section| section.sh_type(LittleEndian) < object::elf::SHT_LOOS);
    let ranges = stored.filter_map(|section| section.file_range(LittleEndian));
    check_size(ranges.map(|(offset, size)| offset.saturating_add(size)).fold(tables_end, u64::max))
}

pub fn cubin_ptx(cubin: &[u8]) -> Result<Vec<String>, Error> {
    let file = object::File::parse(cubin).map_err(malformed)?;
    let sections = file.sections().filter(|s| s.name().is_ok_and(|name| name.starts_with(".nv_debug_ptx_txt")));
    join(sections.map(|section| texts_in_section(section.data().map_err(malformed)?)))
}

/// Lines end in NUL. The linker runs together the sections of inputs that are alike, so there may be several texts.
fn texts_in_section(lines: &[u8]) -> Result<Vec<String>, Error> {
    let mut all = text(lines.iter().map(|&byte| if byte == 0 { b'\n' } else { byte }).collect())?;
    let (mut texts, first) = (Vec::new(), all.find(".version").unwrap_or(0));
    while let Some(start) = all.rfind("\n.version").filter(|&start| start > first) {
        texts.push(all.split_off(start + 1));
    }
    texts.push(all);
    texts.reverse();
    Ok(texts)
}

/// Every module with PTX in an executable, a shared library, an object file or an archive of object files.
pub fn modules_in_host_file(bytes: &[u8], architecture: u32) -> Result<Vec<Vec<String>>, Error> {
    let mut modules = Vec::new();
    match ArchiveFile::parse(bytes) {
        Ok(archive) => archive.members().try_for_each(|member| {
            let object = member.and_then(|member| member.data(bytes)).map_err(malformed)?;
            add_modules(object, architecture, &mut modules)
        })?,
        Err(_) => add_modules(bytes, architecture, &mut modules)?,
    }
    if modules.is_empty() { Err(Error::NoPtx) } else { Ok(modules) }
}

fn add_modules(bytes: &[u8], architecture: u32, modules: &mut Vec<Vec<String>>) -> Result<(), Error> {
    for section in object::File::parse(bytes).map_err(malformed)?.sections() {
        // PE files keep only eight characters of a section's name.
        let separately_compiled = match section.name() {
            Ok(".nv_fatbin" | ".nv_fatb") => false,
            Ok("__nv_relfatbin" | "__nv_rel") => true,
            _ => continue,
        };
        let (mut rest, mut found) = (section.data().map_err(malformed)?, Vec::new());
        while let Some(padding) = rest.iter().position(|&byte| byte != 0) {
            rest = &rest[padding..];
            match fatbin::ptx(&mut rest, architecture) {
                Err(Error::NoPtx) => {}
                texts => found.push(texts?),
            }
        }
        if separately_compiled && !found.is_empty() {
            found = vec![found.concat()];
        }
        modules.extend(found);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_section_may_hold_several_texts() {
        let texts = super::texts_in_section(b"\0\0.version 8.8\0a\0\0.version 8.8\0b\0").unwrap();
        assert_eq!(texts, ["\n\n.version 8.8\na\n\n", ".version 8.8\nb\n"]);
    }
}
