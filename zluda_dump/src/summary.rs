//! What the program needed and ZLUDA lacks, whichever driver it runs on. The file is kept current in case of a crash.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{CString, c_char};
use std::fmt;
use std::fs::File;
use std::io::{Result, Seek, Write};

use cuda_api::{CUDA_ERROR_NOT_SUPPORTED, CUresult};
use cuda_client::Api;
use dump_format::Writer;

/// Our driver's one export beyond CUDA's.
pub const IMPLEMENTS: &str = "zludaImplements";
/// The log and the files beside the PTX have the rest.
const MOST_LINES: usize = 200;

#[derive(Clone, Copy)]
pub enum Section {
    Functions,
    Refusals,
    Code,
    Launches,
}

const HEADINGS: [&str; 4] = [
    "Functions that the program called and ZLUDA lacks",
    "Other calls that the driver refused as not supported",
    "Modules that it loaded, and kernels that it launched, which ZLUDA cannot compile",
    "Launches that were not captured",
];

pub struct Summary {
    file: File,
    implements: Option<unsafe extern "system" fn(*const c_char) -> bool>,
    called: HashSet<&'static str>,
    sections: [BTreeSet<String>; 4],
}

impl Summary {
    pub fn create(writer: &Writer, our_driver: Option<&Api>) -> Result<Self> {
        // SAFETY: that is the function's type.
        let implements = our_driver.and_then(|api| Some(*unsafe { api.library().get(IMPLEMENTS.as_bytes()) }.ok()?));
        let (file, called) = (writer.file("summary.txt")?, HashSet::new());
        let mut summary = Self { file, implements, called, sections: Default::default() };
        if implements.is_none() {
            summary.sections[0].insert("unknown, since ZLUDA's driver does not lie beside the recorder".into());
        }
        summary.save().map(|()| summary)
    }

    pub fn called(&mut self, symbol: &'static str, result: CUresult) -> Result<()> {
        if self.called.insert(symbol)
            && let Some(implements) = self.implements.filter(|_| symbol.starts_with("cu"))
            // SAFETY: the name ends in NUL.
            && !unsafe { implements(CString::new(symbol)?.as_ptr()) }
        {
            self.add(Section::Functions, symbol.into())?;
        }
        if result == CUDA_ERROR_NOT_SUPPORTED && !self.sections[Section::Functions as usize].contains(symbol) {
            self.add(Section::Refusals, symbol.into())?;
        }
        Ok(())
    }

    pub fn add(&mut self, section: Section, line: String) -> Result<()> {
        let lines = &mut self.sections[section as usize];
        if lines.len() < MOST_LINES && lines.insert(line) { self.save() } else { Ok(()) }
    }

    /// The text only grows, so it covers its predecessor.
    fn save(&mut self) -> Result<()> {
        let text = self.to_string();
        self.file.rewind()?;
        self.file.write_all(text.as_bytes())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (heading, lines) in HEADINGS.iter().zip(&self.sections) {
            writeln!(f, "{heading}:{}", if lines.is_empty() { " none" } else { "" })?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            if lines.len() == MOST_LINES {
                writeln!(f, "  and perhaps more")?;
            }
        }
        Ok(())
    }
}
