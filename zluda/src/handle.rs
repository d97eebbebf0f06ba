//! Handles are numbers that are never reused, looked up in one table for each kind of object. So a null, stale or
//! foreign handle is simply not found.

use crate::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::any::Any;

/// Something that is kept only so that it stays alive.
pub type Held = Arc<dyn Any + Send + Sync>;

/// A new handle or identifier. It looks like a pointer, for callers that pack flags beside one.
pub fn unique<H: From<usize>>() -> H {
    static NEXT: AtomicU64 = AtomicU64::new(0x1000_0000);
    (NEXT.fetch_add(16, Relaxed) as usize).into()
}

pub struct Table<T>(RwLock<FxHashMap<usize, Arc<T>>>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }
}

pub trait Object: Sized + 'static {
    type Handle: Copy + From<usize> + Into<usize>;
    /// The answer to a handle that is not in the table.
    const UNKNOWN: Error;

    fn table() -> &'static Table<Self>;
    fn handle(&self) -> Self::Handle;

    fn register(self) -> Arc<Self> {
        let object = Arc::new(self);
        object.register_again();
        object
    }

    fn register_again(self: &Arc<Self>) {
        Self::table().0.write().insert(self.handle().into(), self.clone());
    }

    fn find(handle: Self::Handle) -> Result<Arc<Self>> {
        Self::table().0.read().get(&handle.into()).cloned().ok_or(Self::UNKNOWN)
    }

    /// Ends the handle. The object lives on while work refers to it.
    fn unregister(handle: Self::Handle) -> Result<Arc<Self>> {
        Self::table().0.write().remove(&handle.into()).ok_or(Self::UNKNOWN)
    }

    fn unregister_where(condition: impl Fn(&Self) -> bool) -> Vec<Arc<Self>> {
        Self::table().0.write().extract_if(|_, object| condition(object)).map(|(_, object)| object).collect()
    }

    fn all() -> Vec<Arc<Self>> {
        Self::table().0.read().values().cloned().collect()
    }
}

/// Implements [`Object`] for a type with a `handle` field.
macro_rules! object {
    ($type:ty, $handle:ty, $unknown:expr) => {
        impl Object for $type {
            type Handle = $handle;
            const UNKNOWN: Error = $unknown;

            fn table() -> &'static Table<Self> {
                static TABLE: Table<$type> = Table::new();
                &TABLE
            }

            fn handle(&self) -> $handle {
                self.handle
            }
        }
    };
}
pub(crate) use object;
