//! PTX's fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// IEEE 754 binary16, 32 or 64.
    Float,
    BFloat,
    Tf32,
    E4m3,
    E5m2,
}

/// A type such as `.u32` or `.f16x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    /// The width of one element.
    pub element_bits: u8,
    /// Whether two elements lie side by side.
    pub paired: bool,
}

impl Scalar {
    pub const PRED: Self = Self::new(Class::Predicate, 1);
    pub const B32: Self = Self::new(Class::Bits, 32);
    pub const B64: Self = Self::new(Class::Bits, 64);
    pub const U32: Self = Self::new(Class::Unsigned, 32);
    pub const S32: Self = Self::new(Class::Signed, 32);
    pub const F16: Self = Self::new(Class::Float, 16);
    pub const BF16: Self = Self::new(Class::BFloat, 16);
    pub const F32: Self = Self::new(Class::Float, 32);
    pub const F64: Self = Self::new(Class::Float, 64);

    pub const fn new(class: Class, element_bits: u8) -> Self {
        Self { class, element_bits, paired: false }
    }

    pub fn parse(word: &str) -> Option<Self> {
        let single = word.strip_suffix("x2").unwrap_or(word);
        let paired = single.len() < word.len();
        let (class, element_bits) = match single {
            "pred" => (Class::Predicate, 1),
            "bf16" => (Class::BFloat, 16),
            "tf32" => (Class::Tf32, 32),
            "e4m3" => (Class::E4m3, 8),
            "e5m2" => (Class::E5m2, 8),
            _ => match (single.split_at_checked(1)?.0, single[1..].parse().ok()?) {
                ("b", bits @ (1 | 8 | 16 | 32 | 64 | 128)) => (Class::Bits, bits),
                ("u", bits @ (2 | 4 | 8 | 16 | 32 | 64)) => (Class::Unsigned, bits),
                ("s", bits @ (2 | 4 | 8 | 16 | 32 | 64)) => (Class::Signed, bits),
                ("f", bits @ (16 | 32 | 64)) => (Class::Float, bits),
                _ => return None,
            },
        };
        (!paired || (8..=32).contains(&element_bits)).then_some(Self { class, element_bits, paired })
    }

    pub fn bits(self) -> u32 {
        u32::from(self.element_bits) << u32::from(self.paired)
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn element(self) -> Self {
        Self { paired: false, ..self }
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        !matches!(self.class, Class::Predicate | Class::Bits | Class::Unsigned | Class::Signed)
    }
}
