//! Events. Each record is a new marker, so a wait stays bound to the record that was current when it was issued.

use super::Marker;
use crate::handle::object;
use crate::prelude::*;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub timed: bool,
    pub record: Mutex<Option<Arc<Marker>>>,
}
object!(Event, CUevent, InvalidHandle);

impl Event {
    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        Ok(self.record.lock().clone())
    }

    pub fn has_happened(&self, patience: Patience) -> Result<bool> {
        let happened = self.marker()?.map_or(Ok(true), |marker| marker.is_reached(patience))?;
        if happened { self.context.settle() } else { self.context.health.check() }.map(|()| happened)
    }
}
