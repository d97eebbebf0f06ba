//! Reads a C header with bindgen and restates it compactly: handles and enums become newtypes, and a type goes by
//! its typedef rather than by its tag.

use anyhow::Result;
use quote::ToTokens;
use regex::{Captures, Regex};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use syn::{ForeignItem, Item, UseTree};

pub struct Header {
    items: Vec<Item>,
    /// The first typedef of each tag.
    typedefs: HashMap<String, String>,
    word: Regex,
    path: Regex,
}

impl Header {
    pub fn read(builder: bindgen::Builder) -> Result<Self> {
        let code = builder
            .formatter(bindgen::Formatter::None)
            .generate_comments(false)
            .layout_tests(false)
            .prepend_enum_name(false)
            .derive_debug(false)
            .use_core()
            .generate()?;
        let items = syn::parse_file(&code.to_string())?.items;
        let is_tag = |name: &str| name.starts_with('_') || ["_st", "_enum", "_union"].iter().any(|s| name.ends_with(s));
        let mut typedefs = HashMap::new();
        for (alias, target) in items.iter().filter_map(alias).filter(|(_, target)| is_tag(target)) {
            if !target.contains(' ') {
                typedefs.entry(target).or_insert(alias);
            }
        }
        let (word, path) = (Regex::new(r"(\w+?)(__bindgen_ty_\w+)?\b")?, Regex::new(r":: core :: (ffi|option) :: ")?);
        Ok(Self { items, typedefs, word, path })
    }

    fn spell(&self, code: impl ToTokens) -> String {
        self.respell(&code.to_token_stream().to_string())
    }

    fn respell(&self, code: &str) -> String {
        let code = self.path.replace_all(code, "").replace("* mut", "*mut").replace("* const", "*const");
        let renamed = self.word.replace_all(&code, |word: &Captures| {
            let name = match &word[1] {
                "c_uint" => "u32",
                "c_int" => "i32",
                "c_uchar" => "u8",
                "c_ushort" => "u16",
                "c_ulonglong" => "u64",
                "c_longlong" => "i64",
                name => self.typedefs.get(name).map_or(name, String::as_str),
            };
            format!("{name}{}", word.get(2).map_or("", |nested| nested.as_str()))
        });
        renamed.replace("__bindgen_ty", "").replace("__bindgen_anon", "anonymous")
    }

    /// Each function's name, and its parameters as `name: Type, ...`.
    pub fn functions(&self) -> BTreeMap<String, String> {
        let blocks = self.items.iter().filter_map(|item| if let Item::ForeignMod(b) = item { Some(b) } else { None });
        let signatures = blocks.flat_map(|block| &block.items).filter_map(|item| match item {
            ForeignItem::Fn(function) => Some(&function.sig),
            _ => None,
        });
        signatures.map(|s| (s.ident.to_string(), self.spell(&s.inputs).replace(" :", ":").replace(" ,", ","))).collect()
    }

    /// The names of each struct's fields.
    pub fn structs(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.items.iter().filter_map(|item| match item {
            Item::Struct(s) => Some((self.spell(&s.ident), s.fields.iter().map(|f| self.spell(&f.ident)).collect())),
            _ => None,
        })
    }

    /// All types and constants. An enum that only names flags stays a set of integers.
    pub fn types(&self) -> Result<String> {
        let opaque: HashSet<_> = self.structs().filter(|(_, f)| f == &["_unused"]).map(|(name, _)| name).collect();
        let mut constants = BTreeMap::<String, Vec<(String, String)>>::new();
        let mut used = HashSet::new();
        for item in &self.items {
            let uses = match item {
                Item::Const(c) => {
                    let value = self.spell(&c.expr).replace(' ', "");
                    constants.entry(self.spell(&c.ty)).or_default().push((c.ident.to_string(), value));
                    continue;
                }
                Item::Use(_) => alias(item).filter(|(_, to)| !self.typedefs.contains_key(to)).unwrap_or_default().1,
                Item::Type(t) => self.spell(&t.ty),
                other => self.spell(other),
            };
            used.extend(self.word.find_iter(&uses).map(|word| word.as_str().to_owned()));
        }
        let mut out =
            String::from("use c_types::{enumeration, handle, zeroed_default};\nuse core::ffi::{c_char, c_void};\n\n");
        for item in &self.items {
            if let Some((name, target)) = alias(item).map(|(name, to)| (self.respell(&name), self.respell(&to))) {
                if name == target {
                } else if target.strip_prefix("*mut ").is_some_and(|pointee| opaque.contains(pointee)) {
                    writeln!(out, "handle!({name});")?;
                } else if let Some(values) = constants.remove(&name) {
                    if used.contains(&name) {
                        let values: String = values.iter().map(|(n, value)| format!("    {n} = {value},\n")).collect();
                        writeln!(out, "enumeration! {{ {name}: {target};\n{values}}}")?;
                    } else {
                        constants.entry(target).or_default().extend(values);
                    }
                } else {
                    writeln!(out, "pub type {name} = {target};")?;
                }
            } else if let Item::Struct(syn::ItemStruct { ident, .. }) | Item::Union(syn::ItemUnion { ident, .. }) = item
                && !opaque.contains(&self.spell(ident))
            {
                writeln!(out, "{}\nzeroed_default!({});", self.spell(item), self.spell(ident))?;
            }
        }
        for (ty, values) in constants {
            values.iter().try_for_each(|(name, value)| writeln!(out, "pub const {name}: {ty} = {value};"))?;
        }
        Ok(out)
    }
}

/// The new name and the old, for `type New = Old;` and `use self::Old as New;`.
fn alias(item: &Item) -> Option<(String, String)> {
    match item {
        Item::Type(alias) => Some((alias.ident.to_string(), alias.ty.to_token_stream().to_string())),
        Item::Use(syn::ItemUse { tree: UseTree::Path(path), .. }) => match &*path.tree {
            UseTree::Rename(rename) => Some((rename.rename.to_string(), rename.ident.to_string())),
            _ => None,
        },
        _ => None,
    }
}
