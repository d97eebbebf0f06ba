//! Formats a `printf` record as the C library does. Arguments are read where the device put them in the format.

use super::services::{CONVERSIONS, Contents};

/// Wider fields and longer fractions are cut to this.
const LARGEST_FIELD: usize = 1 << 16;

#[derive(Default)]
struct Directive {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// The width of an integer argument.
    bits: u32,
}

pub fn format(contents: &mut Contents, output: &mut Vec<u8>) {
    while let Some([byte @ 1..=255]) = contents.bytes() {
        match byte {
            b'%' => output.extend(directive(contents).unwrap_or_default()),
            _ => output.push(byte),
        }
    }
}

fn directive(contents: &mut Contents) -> Option<Vec<u8>> {
    let mut spec = Directive { bits: 32, ..Directive::default() };
    let argument = |contents: &mut Contents| contents.bytes().map(u64::from_le_bytes);
    loop {
        let [byte] = contents.bytes()?;
        match byte {
            0 => return None,
            b'%' => return Some(vec![byte]),
            b'0' if spec.width == 0 && spec.precision.is_none() => spec.flags.push(byte),
            b'0'..=b'9' => {
                let number = spec.precision.as_mut().unwrap_or(&mut spec.width);
                *number = (*number * 10 + usize::from(byte - b'0')).min(LARGEST_FIELD);
            }
            b'*' => {
                let value = argument(contents)? as i32;
                let size = (value.unsigned_abs() as usize).min(LARGEST_FIELD);
                if spec.precision.is_some() {
                    spec.precision = (value >= 0).then_some(size);
                } else {
                    spec.width = size;
                    spec.flags.extend((value < 0).then_some(b'-'));
                }
            }
            b'.' => spec.precision = Some(0),
            b'h' => spec.bits = (spec.bits / 2).max(8),
            b'l' | b'z' | b'j' | b't' => spec.bits = 64,
            b's' => {
                let text = contents.string()?;
                return Some(spec.pad("", &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))], false));
            }
            _ if CONVERSIONS.contains(&byte) => return Some(spec.convert(byte, argument(contents)?)),
            _ => spec.flags.push(byte),
        }
    }
}

impl Directive {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn pad(&self, prefix: &str, body: &[u8], may_use_zeros: bool) -> Vec<u8> {
        let filler = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match () {
            _ if self.has(b'-') => [prefix.as_bytes(), body, &filler(b' ')].concat(),
            _ if self.has(b'0') && may_use_zeros => [prefix.as_bytes(), &filler(b'0'), body].concat(),
            _ => [&filler(b' '), prefix.as_bytes(), body].concat(),
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            _ if negative => "-",
            _ if self.has(b'+') => "+",
            _ if self.has(b' ') => " ",
            _ => "",
        }
    }

    fn convert(&self, letter: u8, bits: u64) -> Vec<u8> {
        let unused = 64 - self.bits;
        let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
        let alternative = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let text = match letter.to_ascii_lowercase() {
            b'n' => Vec::new(),
            b'c' => self.pad("", &[bits as u8], false),
            b'p' if bits == 0 => self.pad("", b"(nil)", false),
            b'p' => self.integer("0x", format!("{bits:x}")),
            b'd' | b'i' => self.integer(self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => self.integer("", unsigned.to_string()),
            b'o' if self.has(b'#') && unsigned == 0 && self.precision == Some(0) => self.pad("", b"0", false),
            b'o' => self.integer("", format!("{}{unsigned:o}", alternative("0"))),
            b'x' => self.integer(alternative("0x"), format!("{unsigned:x}")),
            style => self.float(style, f64::from_bits(bits)),
        };
        if letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn integer(&self, prefix: &str, digits: String) -> Vec<u8> {
        let digits = if digits == "0" { "" } else { &digits };
        let zeros = "0".repeat(self.precision.unwrap_or(1).saturating_sub(digits.len()));
        self.pad(prefix, (zeros + digits).as_bytes(), self.precision.is_none())
    }

    fn float(&self, style: u8, value: f64) -> Vec<u8> {
        let (sign, value) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6).min(u16::MAX as usize - 8);
        let fixed = |places: usize| (format!("{value:.places$}"), String::new());
        let scientific = |places: usize| {
            let text = format!("{value:.places$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_string(), exponent.parse::<i32>().unwrap_or(0))
        };
        let with_exponent = |(digits, exponent)| (digits, format!("e{exponent:+03}"));
        let (mut digits, exponent) = match style {
            b'f' => fixed(precision),
            b'e' => with_exponent(scientific(precision)),
            b'a' => self.hexadecimal(value),
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    fixed((precision.max(1) as i32 - 1 - exponent) as usize)
                }
                parts => with_exponent(parts),
            },
        };
        if !digits.contains('.') {
            digits.push('.');
        }
        let trims_zeros = (style == b'g' && !self.has(b'#')) || (style == b'a' && self.precision.is_none());
        let digits = if trims_zeros { digits.trim_end_matches('0') } else { &digits };
        let digits = if self.has(b'#') { digits } else { digits.trim_end_matches('.') };
        self.pad(
            &format!("{sign}{}", if style == b'a' { "0x" } else { "" }),
            format!("{digits}{exponent}").as_bytes(),
            true,
        )
    }

    fn hexadecimal(&self, value: f64) -> (String, String) {
        let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
        let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
        let places = self.precision.unwrap_or(13);
        let (significand, dropped) = (fraction | u64::from(biased != 0) << 52, 4 * 13usize.saturating_sub(places));
        let rounded = (significand as f64 / (1u64 << dropped) as f64).round_ties_even() as u64;
        let digits = format!("{:014x}{}", rounded << dropped, "0".repeat(places.saturating_sub(13)));
        (format!("{}.{}", &digits[..1], &digits[1..=places]), format!("p{exponent:+}"))
    }
}
