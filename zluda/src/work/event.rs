//! Events. Each record is a new marker, so a wait stays bound to the record that was current when it was issued.

use super::{Marker, Stream};
use crate::graph::capture::Frontier;
use crate::handle::object;
use crate::prelude::*;
use crate::sharing::SharedEvent;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub timed: bool,
    pub shared: Option<Arc<SharedEvent>>,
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
    pub fn create(context: Arc<Context>, timed: bool, shared: Option<Arc<SharedEvent>>) -> CUevent {
        Self { handle: unique(), context, timed, shared, record: Mutex::default() }.register().handle
    }

    pub fn record_on(&self, stream: &Stream) -> Result {
        let marker = self.shared.as_ref().map_or_else(|| stream.mark(self.timed), |shared| shared.record_on(stream));
        marker.map(|marker| *self.record.lock() = Record::Marker(marker))
    }

    pub fn marker(&self) -> Result<Option<Arc<Marker>>> {
        match &*self.record.lock() {
            Record::Never | Record::Marker(_) if let Some(shared) = &self.shared => shared.marker(&self.context),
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
