//! The errors that the driver returns.

use cuda_api::*;
use level_zero::sys::*;

pub type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($name:ident = $code:ident, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Error {
            $($name = $code.0,)*
        }

        /// What `cuGetErrorString` says about the codes that we return.
        pub const DESCRIPTIONS: &[(CUresult, &str)] = &[(CUDA_SUCCESS, "no error"), $(($code, $text)),*];
    };
}

errors! {
    InvalidValue = CUDA_ERROR_INVALID_VALUE, "invalid argument";
    OutOfMemory = CUDA_ERROR_OUT_OF_MEMORY, "out of memory";
    NotInitialised = CUDA_ERROR_NOT_INITIALIZED, "initialization error";
    Deinitialised = CUDA_ERROR_DEINITIALIZED, "driver shutting down";
    NoDevice = CUDA_ERROR_NO_DEVICE, "no usable device was found";
    InvalidDevice = CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal";
    InvalidImage = CUDA_ERROR_INVALID_IMAGE, "the module image is malformed";
    InvalidContext = CUDA_ERROR_INVALID_CONTEXT, "invalid device context";
    NoBinary = CUDA_ERROR_NO_BINARY_FOR_GPU, "the code holds no PTX";
    UnsupportedLimit = CUDA_ERROR_UNSUPPORTED_LIMIT, "the device has no such limit";
    PeerAccessUnsupported = CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices cannot reach each other's memory";
    MapFailed = CUDA_ERROR_MAP_FAILED, "the shared object could not be mapped";
    InvalidPtx = CUDA_ERROR_INVALID_PTX, "the PTX could not be compiled";
    FileNotFound = CUDA_ERROR_FILE_NOT_FOUND, "file not found";
    OperatingSystem = CUDA_ERROR_OPERATING_SYSTEM, "a call to the operating system failed";
    InvalidHandle = CUDA_ERROR_INVALID_HANDLE, "invalid resource handle";
    IllegalState = CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state";
    NotFound = CUDA_ERROR_NOT_FOUND, "named symbol not found";
    NotReady = CUDA_ERROR_NOT_READY, "device not ready";
    IllegalAddress = CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access, or the device was lost";
    PeerAccessAlreadyEnabled = CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled";
    PeerAccessNotEnabled = CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access is not enabled";
    ContextIsDestroyed = CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed";
    Assert = CUDA_ERROR_ASSERT, "device-side assert triggered";
    AlreadyRegistered = CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "part of the host memory is already registered";
    NotRegistered = CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the host memory is not registered";
    InvalidProgramCounter = CUDA_ERROR_INVALID_PC, "a kernel jumped to an address that is not code";
    LaunchFailed = CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure";
    CooperativeLaunchTooLarge = CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch";
    NotPermitted = CUDA_ERROR_NOT_PERMITTED, "operation not permitted";
    NotSupported = CUDA_ERROR_NOT_SUPPORTED, "operation not supported";
    InvalidClusterSize = CUDA_ERROR_INVALID_CLUSTER_SIZE, "the device has no clusters of that size";
    CaptureUnsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing";
    CaptureInvalidated = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture";
    CaptureMerge = CUDA_ERROR_STREAM_CAPTURE_MERGE, "the operation would merge two captures";
    CaptureUnmatched = CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture did not begin in this stream";
    CaptureUnjoined = CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a stream of the capture has not joined the first";
    CaptureIsolation = CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a capture cannot depend on work outside it";
    CaptureImplicit = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream";
    CapturedEvent = CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capturing stream";
    CaptureWrongThread = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread";
    GraphUpdateFailed = CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the graph differs in more than its parameters";
    RecaptureFailed = CUDA_ERROR_GRAPH_RECAPTURE_FAILURE, "the work does not fit the graph that is being recaptured";
    Unknown = CUDA_ERROR_UNKNOWN, "unknown error";
}

impl Error {
    pub fn code(result: Result) -> CUresult {
        result.map_or_else(|error| CUresult(error as u32), |()| CUDA_SUCCESS)
    }
}

impl From<level_zero::Error> for Error {
    fn from(error: level_zero::Error) -> Self {
        let (ours, level) = match error.code {
            ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
            | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | ZE_RESULT_ERROR_UNSUPPORTED_SIZE => (Self::OutOfMemory, log::Level::Debug),
            ZE_RESULT_ERROR_UNSUPPORTED_FEATURE => (Self::NotSupported, log::Level::Warn),
            // This is all that Level Zero says of a kernel that touched unmapped memory.
            ZE_RESULT_ERROR_DEVICE_LOST => (Self::IllegalAddress, log::Level::Info),
            _ => (Self::Unknown, log::Level::Error),
        };
        log::log!(level, "{error}");
        ours
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        log::debug!("{error}");
        if error.kind() == std::io::ErrorKind::Unsupported { Self::NotSupported } else { Self::OperatingSystem }
    }
}

pub fn ensure(condition: bool, otherwise: Error) -> Result {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// A check of arguments.
pub fn valid(condition: bool) -> Result {
    ensure(condition, Error::InvalidValue)
}
