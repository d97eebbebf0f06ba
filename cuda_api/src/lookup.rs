//! The rules of `cuGetProcAddress`.

use crate::{
    CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT, CUdriverProcAddressQueryResult,
};

#[derive(Clone, Copy, Debug)]
pub struct EntryPoint {
    /// As exported, such as `cuMemcpyHtoD_v2_ptds`.
    pub symbol: &'static str,
    /// As looked up, such as `cuMemcpyHtoD`.
    pub name: &'static str,
    /// The CUDA version that introduced this signature.
    pub version: i32,
    /// Whether stream 0 means the thread's own stream.
    pub per_thread: bool,
}

macro_rules! describe {
    ($(fn $symbol:ident $parameters:tt [$name:literal, $version:literal, $per_thread:literal, $twin:ident];)*) => {
        /// Every function, in the order of [`entry_points!`](crate::entry_points).
        pub static ENTRY_POINTS: &[EntryPoint] =
            &[$(EntryPoint { symbol: stringify!($symbol), name: $name, version: $version, per_thread: $per_thread }),*];
    };
}
crate::entry_points!(describe);

/// The index in [`ENTRY_POINTS`] of the newest function called `name` that `version` knows.
pub fn find_entry_point(name: &str, version: i32, per_thread: bool) -> Result<usize, CUdriverProcAddressQueryResult> {
    // cudart 12.0 and 12.1 ask for one function with its suffix.
    let (name, per_thread) = name.strip_suffix("_ptsz").map_or((name, per_thread), |name| (name, true));
    let first = ENTRY_POINTS.partition_point(|entry| entry.symbol < name);
    let related = (first..).zip(&ENTRY_POINTS[first..]).take_while(|(_, entry)| entry.symbol.starts_with(name));
    let variants = related.filter(|(_, entry)| entry.name == name);
    let per_thread = per_thread && variants.clone().any(|(_, entry)| entry.per_thread);
    variants.clone().next().ok_or(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)?;
    let known = variants.filter(|(_, entry)| entry.per_thread == per_thread && entry.version <= version);
    let newest = known.max_by_key(|(_, entry)| entry.version);
    newest.map(|(index, _)| index).ok_or(CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_and_the_flag_choose_the_symbol() {
        let find = |name, version, flag| find_entry_point(name, version, flag).map(|i| ENTRY_POINTS[i].symbol);
        assert_eq!(find("cuCtxCreate", 11030, false), Ok("cuCtxCreate_v2"));
        assert_eq!(find("cuCtxCreate", 11040, true), Ok("cuCtxCreate_v3"));
        assert_eq!(find("cuMemcpyHtoD", 12000, true), Ok("cuMemcpyHtoD_v2_ptds"));
        assert_eq!(find("cuMemcpy", 12000, false), Ok("cuMemcpy"));
        assert_eq!(find("cuGraphInstantiateWithParams_ptsz", 12000, false), Ok("cuGraphInstantiateWithParams_ptsz"));
        assert_eq!(find("cuGraphCreate", 9000, false), Err(CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
        assert_eq!(find("", 0, false), Err(CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
    }
}
