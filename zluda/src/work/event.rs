//! Events. Each record is a new marker, so a wait stays bound to the record that was current when it was issued.

use super::Marker;
use crate::graph::capture::Frontier;
use crate::handle::object;
use crate::prelude::*;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub timed: bool,
    pub record: Mutex<Record>,
}
object!(Event, CUevent, InvalidHandle);

#[derive(Clone, Default)]
pub enum Record {
    #[default]
    Never,
    Marker(Arc<Marker>),
    Captured(Frontier),
}

impl Event {
    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        match &*self.record.lock() {
            Record::Never => Ok(None),
            Record::Marker(marker) => Ok(Some(marker.clone())),
            Record::Captured(place) if place.capture.has_ended() => Err(InvalidValue),
            Record::Captured(place) => Err(place.capture.invalidate(CapturedEvent)),
        }
    }

    pub fn has_happened(&self, patience: Patience) -> Result<bool> {
        let happened = self.marker()?.map_or(Ok(true), |marker| marker.is_reached(patience))?;
        if happened { self.context.settle() } else { self.context.health.check() }.map(|()| happened)
    }
}
