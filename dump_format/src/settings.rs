//! The environment variables through which `zluda run` instructs the recorder.

pub const FOLDER: &str = "ZLUDA_DUMP_DIR";
pub const DRIVER: &str = "ZLUDA_DUMP_DRIVER";
pub const KERNELS: &str = "ZLUDA_DUMP_KERNELS";
pub const LIMIT: &str = "ZLUDA_DUMP_LIMIT";
pub const WAIT: &str = "ZLUDA_DUMP_WAIT";

pub const DEFAULT_LIMIT_MEBIBYTES: u32 = 2048;
pub const DEFAULT_WAIT_SECONDS: u32 = 10;
