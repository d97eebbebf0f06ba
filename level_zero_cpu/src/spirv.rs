//! The few facts that the driver needs from a SPIR-V module.

const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_MEMORY_BARRIER: u32 = 225;
const OP_ATOMIC_XOR: u32 = 242;
const MODE_SUBGROUP_SIZE: u32 = 35;
const CAPABILITY_FLOAT64: u32 = 10;

#[derive(Default)]
pub struct Facts {
    pub uses_f64: bool,
    /// Whether a work-group has the means to wait for another.
    pub may_wait: bool,
    /// The kernels that require a sub-group size, and that size.
    pub sub_group_sizes: Vec<(String, u32)>,
}

impl Facts {
    pub fn read(module: &[u8]) -> Self {
        let words: Vec<u32> = module.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let (mut facts, mut names) = (Self::default(), Vec::new());
        let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
        while let Some((instruction @ [first, ..], later)) =
            rest.first().and_then(|first| rest.split_at_checked((first >> 16) as usize))
        {
            match (first & 0xffff, &instruction[1..]) {
                (OP_CAPABILITY, [CAPABILITY_FLOAT64]) => facts.uses_f64 = true,
                (OP_ENTRY_POINT, [_, id, name @ ..]) => {
                    let bytes = name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
                    names.push((*id, String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()));
                }
                (OP_EXECUTION_MODE, [id, MODE_SUBGROUP_SIZE, size]) => {
                    let name = names.iter().find(|(named, _)| named == id);
                    facts.sub_group_sizes.extend(name.map(|(_, name)| (name.clone(), *size)));
                }
                // The atomic instructions lie between these.
                (OP_MEMORY_BARRIER..=OP_ATOMIC_XOR, _) => facts.may_wait = true,
                _ => {}
            }
            rest = later;
        }
        facts
    }
}
