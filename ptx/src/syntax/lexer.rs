//! Splits PTX text into tokens.

use super::constant::BinaryOperator;
use super::tree::{Linkage, Space};
use crate::error::{Result, invalid};
use crate::limits;
use logos::{FilterResult, Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\n\x0b\x0c\x1a\u{feff}]+")]
#[logos(skip(r"(//|@@DWARF|#[ \t]*(line|[0-9]))[^\r\n]*", allow_greedy = true))]
pub enum Token<'a> {
    /// A name with whatever dotted words touch it: `%r1`, `%tid.x`, `ld.global.L2::128B.u32`.
    #[regex(r"[%$_a-zA-Z][$_a-zA-Z0-9]*(\.[_a-zA-Z0-9]+(::[_a-zA-Z0-9]+)*)*")]
    Word(&'a str),
    /// A type, attribute or directive that the grammar has no need to tell apart. The dot is left out.
    #[regex(r"\.[_a-zA-Z][_a-zA-Z0-9]*(::[_a-zA-Z0-9]+)*", |lexer| &lexer.slice()[1..])]
    DotWord(&'a str),
    #[regex(r"[0-9][0-9a-zA-Z]*")]
    #[regex(r"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    #[regex(r"[0-9]+[eE][+-][0-9]+")]
    Number(&'a str),
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,

    #[token(".reg", |_| Space::Register)]
    #[token(".param", |_| Space::Parameter)]
    #[token(".global", |_| Space::Global)]
    #[token(".tex", |_| Space::Global)]
    #[token(".const", |_| Space::Const)]
    #[token(".shared", |_| Space::Shared)]
    #[token(".local", |_| Space::Local)]
    Space(Space),
    #[token(".visible", |_| Linkage::Visible)]
    #[token(".extern", |_| Linkage::Extern)]
    #[token(".weak", |_| Linkage::Weak)]
    #[token(".common", |_| Linkage::Weak)]
    Linkage(Linkage),
    #[token(".version")]
    Version,
    #[token(".target")]
    Target,
    #[token(".address_size")]
    AddressSize,
    #[token(".entry")]
    Entry,
    #[token(".func")]
    Func,
    #[token(".align")]
    Align,
    #[token(".attribute")]
    Attribute,
    #[token(".alias")]
    Alias,
    #[token(".pragma")]
    Pragma,
    #[token(".loc")]
    Loc,
    #[token(".file")]
    File,
    #[token(".callprototype")]
    CallPrototype,
    #[token(".branchtargets")]
    #[token(".calltargets")]
    Targets,
    /// Never produced: comments and debug sections are skipped whole.
    #[token("/*", |lexer| skip_past(lexer, "*/"))]
    #[token(".section", |lexer| skip_past(lexer, "}"))]
    Skipped,

    #[token("*", |_| BinaryOperator::Multiply)]
    #[token("/", |_| BinaryOperator::Divide)]
    #[token("%", |_| BinaryOperator::Remainder, priority = 10)]
    #[token("<<", |_| BinaryOperator::ShiftLeft)]
    #[token(">>", |_| BinaryOperator::ShiftRight)]
    #[token("<=", |_| BinaryOperator::LessOrEqual)]
    #[token(">=", |_| BinaryOperator::GreaterOrEqual)]
    #[token("==", |_| BinaryOperator::Equal)]
    #[token("!=", |_| BinaryOperator::NotEqual)]
    #[token("&", |_| BinaryOperator::BitAnd)]
    #[token("^", |_| BinaryOperator::BitXor)]
    #[token("|", |_| BinaryOperator::BitOr)]
    #[token("&&", |_| BinaryOperator::And)]
    #[token("||", |_| BinaryOperator::Or)]
    Operator(BinaryOperator),
    #[regex(r"[-+<>!~?:;,=@(){}\[\]]", |lexer| char::from(lexer.slice().as_bytes()[0]))]
    Mark(char),
}

fn skip_past<'a>(lexer: &mut Lexer<'a, Token<'a>>, end: &str) -> FilterResult<(), ()> {
    match lexer.remainder().find(end) {
        Some(found) => {
            lexer.bump(found + end.len());
            FilterResult::Skip
        }
        None => FilterResult::Error(()),
    }
}

/// Each token with its start and end.
pub fn tokens(text: &str) -> impl Iterator<Item = Result<(u32, Token<'_>, u32), Box<crate::Error>>> {
    let mut depth = 0u32;
    Token::lexer(text).spanned().map(move |(token, span)| {
        let fail = |error: crate::Error| Box::new(error.at(text, span.start as u32));
        match token {
            Ok(Token::Mark('(' | '[' | '{')) if depth == limits::NESTING => {
                return Err(fail(invalid!("brackets are nested more than {} deep", limits::NESTING)));
            }
            Ok(Token::Mark('(' | '[' | '{')) => depth += 1,
            Ok(Token::Mark(')' | ']' | '}')) => depth = depth.saturating_sub(1),
            _ => {}
        }
        token.map(|token| (span.start as u32, token, span.end as u32)).map_err(|()| {
            fail(match text[span.start..].chars().next().unwrap_or_default() {
                '/' => invalid!("this comment never ends"),
                '"' => invalid!("this string never ends"),
                '#' => invalid!("preprocessor directives must be expanded before PTX is loaded"),
                _ if text[span.start..].starts_with(".section") => invalid!("this section never ends"),
                other => invalid!("unexpected character {other:?}"),
            })
        })
    })
}
