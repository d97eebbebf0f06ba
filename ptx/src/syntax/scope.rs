//! The names that are visible inside a function.

use super::tree::Name;
use crate::error::{Result, invalid};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Binding {
    pub name: Name,
    /// How many names `prefix<count>` declared; 0 for a plain name.
    pub count: u32,
    /// The length of a vector register; 1 for anything else.
    pub vector: u8,
}

struct Entry<'a> {
    key: (&'a str, bool),
    binding: Binding,
    shadowed: Option<u32>,
}

/// A use of a label, which may be defined further on.
pub struct Reference<'a> {
    pub name: &'a str,
    pub at: u32,
    pub index: u32,
}

/// Where a scope's part of each list starts.
struct Marks {
    entries: usize,
    references: usize,
}

#[derive(Default)]
pub struct Scopes<'a> {
    entries: Vec<Entry<'a>>,
    /// The innermost entry for each plain name, and for each prefix of numbered names.
    innermost: [FxHashMap<&'a str, u32>; 2],
    open: Vec<(Marks, FxHashMap<&'a str, u32>)>,
    references: Vec<Reference<'a>>,
}

impl<'a> Scopes<'a> {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn open(&mut self) {
        self.open
            .push((Marks { entries: self.entries.len(), references: self.references.len() }, FxHashMap::default()));
    }

    /// Writes the label of each reference that this scope answers into `resolved`; the others wait for an outer one.
    pub fn close(&mut self, resolved: &mut [u32]) {
        let Some((marks, labels)) = self.open.pop() else { return };
        for Entry { key: (text, numbered), shadowed, .. } in self.entries.drain(marks.entries..).rev() {
            let innermost = &mut self.innermost[usize::from(numbered)];
            match shadowed {
                Some(outer) => innermost.insert(text, outer),
                None => innermost.remove(text),
            };
        }
        if !labels.is_empty() {
            for answered in self.references.extract_if(marks.references.., |wanted| labels.contains_key(wanted.name)) {
                resolved[answered.index as usize] = labels[answered.name];
            }
        }
    }

    pub fn first_unresolved(&self) -> Option<&Reference<'a>> {
        self.references.first()
    }

    pub fn bind(&mut self, text: &'a str, binding: Binding) -> Result<()> {
        let numbered = binding.count > 0;
        let shadowed = self.innermost[usize::from(numbered)].insert(text, self.entries.len() as u32);
        self.entries.push(Entry { key: (text, numbered), binding, shadowed });
        match (shadowed, self.open.last()) {
            (Some(earlier), Some((marks, _))) if earlier as usize >= marks.entries && text != "_" => {
                Err(invalid!("`{text}` is declared twice"))
            }
            _ => Ok(()),
        }
    }

    pub fn define_label(&mut self, text: &'a str, label: u32) -> Result<()> {
        match self.open.last_mut().and_then(|(_, labels)| labels.insert(text, label)) {
            Some(_) => Err(invalid!("label `{text}` is defined twice")),
            None => Ok(()),
        }
    }

    pub fn refer_to_label(&mut self, reference: Reference<'a>) {
        self.references.push(reference);
    }

    /// The innermost declaration of `text`, and which of its numbered names `text` is.
    pub fn find(&self, text: &str) -> Option<(Binding, u32)> {
        let plain = self.innermost[0].get(text).map(|&entry| (entry, 0));
        let digits = text.bytes().rev().take(9).take_while(u8::is_ascii_digit).count();
        // The prefix can itself end in digits.
        let numbered = (text.len() - digits..text.len()).find_map(|split| {
            let number = text.as_bytes()[split..].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            let first = self.innermost[1].get(&text[..split]).copied();
            std::iter::successors(first, |&entry| self.entries[entry as usize].shadowed)
                .find(|&entry| number < self.entries[entry as usize].binding.count)
                .map(|entry| (entry, number))
        });
        plain.max(numbered).map(|(entry, number)| (self.entries[entry as usize].binding, number))
    }
}
