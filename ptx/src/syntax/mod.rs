//! PTX text to a syntax tree in which every name is resolved.

mod constant;
mod declaration;
mod initialiser;
mod lexer;
mod operand;
mod reader;
mod scalar;
mod scope;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, clippy::pedantic)]
    grammar,
    "/syntax/grammar.rs"
);

pub use scalar::{Class, Scalar};
pub use tree::*;

use crate::error::{Result, invalid};
use crate::limits;
use lalrpop_util::ParseError;

pub fn parse(text: String) -> Result<Unit> {
    if text.len() > limits::TEXT_BYTES {
        return Err(invalid!("the text is longer than {} bytes", limits::TEXT_BYTES));
    }
    let mut reader = reader::Reader::new(&text);
    grammar::ModuleParser::new().parse(&mut reader, lexer::tokens(&text)).map_err(|error| explain(&text, error))?;
    let unit = reader.finish()?;
    Ok(Unit { text, ..unit })
}

fn explain(text: &str, error: reader::ParseError) -> crate::Error {
    let hint = |expected: &[String]| match expected.iter().map(|name| describe(name)).collect::<Vec<_>>() {
        few if few.len() <= 4 => format!("; expected {}", few.join(" or ")),
        _ if expected.iter().any(|name| name == "\";\"") => "; is a `;` missing?".into(),
        _ => String::new(),
    };
    match error {
        ParseError::User { error } => *error,
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            let found = &text[start as usize..end as usize];
            invalid!("unexpected `{found:.60}`{}", hint(&expected)).at(text, start)
        }
        ParseError::UnrecognizedEof { location, expected } => {
            invalid!("the text ends too soon{}", hint(&expected)).at(text, location)
        }
        ParseError::InvalidToken { location } | ParseError::ExtraToken { token: (location, ..) } => {
            invalid!("unexpected text").at(text, location)
        }
    }
}

/// A terminal of the grammar, in a user's words.
fn describe(terminal: &str) -> String {
    match terminal {
        "Word" => "a name".into(),
        "DotWord" => "a type or modifier".into(),
        "Number" => "a number".into(),
        "Text" => "a string".into(),
        "Space" => "a state space".into(),
        "Linkage" => "a linking directive".into(),
        "Operator" => "an operator".into(),
        quoted => quoted.replace('"', "`"),
    }
}
