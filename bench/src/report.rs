//! Results as Markdown, for the terminal and for `docs/performance.md`.

use std::fs;

use anyhow::{Context, Result};
use toolchain::workspace;

/// Prints each row as it arrives, and keeps the text.
pub struct Table {
    widths: Vec<usize>,
    /// The first columns hold text, and the rest numbers.
    text_columns: usize,
    markdown: String,
}

impl Table {
    pub fn new(text: &[(&str, usize)], numbers: &[impl AsRef<str>]) -> Self {
        let numbers = numbers.iter().map(|heading| (heading.as_ref(), heading.as_ref().chars().count().max(6)));
        let (headings, widths): (Vec<&str>, Vec<usize>) = text.iter().copied().chain(numbers).unzip();
        let rule =
            |(column, width): (usize, &usize)| "-".repeat(width - 1) + if column < text.len() { "-" } else { ":" };
        let rules: Vec<String> = widths.iter().enumerate().map(rule).collect();
        let mut table = Self { widths, text_columns: text.len(), markdown: String::new() };
        table.row(&headings);
        table.row(&rules);
        table
    }

    pub fn row(&mut self, cells: &[impl AsRef<str>]) {
        let mut line = String::from("|");
        for (column, &width) in self.widths.iter().enumerate() {
            let cell = cells.get(column).map_or("", AsRef::as_ref);
            line +=
                &if column < self.text_columns { format!(" {cell:width$} |") } else { format!(" {cell:>width$} |") };
        }
        println!("{line}");
        self.markdown += &(line + "\n");
    }

    pub fn finish(self) -> String {
        println!();
        self.markdown
    }
}

/// Replaces what lies between `<!-- NAME -->` and `<!-- /NAME -->` for each section.
pub fn publish(sections: &[(&str, String)], chart: &str) -> Result<()> {
    let path = workspace::root().join("docs/performance.md");
    let mut page = fs::read_to_string(&path)?;
    for (name, text) in sections {
        let (open, close) = (format!("<!-- {name} -->\n"), format!("<!-- /{name} -->"));
        let (start, end) = page.find(&open).zip(page.find(&close)).with_context(|| format!("the page lacks {open}"))?;
        page.replace_range(start + open.len()..end, text);
    }
    fs::write(&path, page)?;
    Ok(fs::write(path.with_extension("svg"), chart)?)
}
