//! Events between processes. Records are numbered, a host call notes the end of each, and other processes poll for
//! that.

use super::{Notice, Subject, Ticket};
use crate::os;
use crate::prelude::*;
use crate::work::{Marker, Queue, Stream};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_micros(50);
/// Records on different streams can end in any order, so this many in a row have a place of their own.
const PLACES: u64 = 250;

pub struct SharedEvent {
    pub notice: Notice,
    /// The newest record for which this process has a marker.
    known: Mutex<Option<(u64, Arc<Marker>)>>,
}

impl SharedEvent {
    pub fn new() -> Result<Arc<Self>> {
        Notice::new(Subject::Event).map(Self::with)
    }

    pub fn open(ticket: &Ticket) -> Result<Arc<Self>> {
        Notice::open(ticket, Subject::Event).map(Self::with)
    }

    fn with(notice: Notice) -> Arc<Self> {
        Arc::new(Self { notice, known: Mutex::default() })
    }

    fn newest(&self) -> &AtomicU64 {
        &self.notice.words()[0]
    }

    /// The newest record of this place that has ended, and the process that made its newest.
    fn place(&self, record: u64) -> &[AtomicU64; 2] {
        &self.notice.words()[1..].as_chunks().0[(record % PLACES) as usize]
    }

    fn has_ended(&self, record: u64) -> bool {
        self.place(record)[0].load(Acquire) >= record || !self.notice.stands()
    }

    /// Gives the marker of the record.
    pub fn record_on(self: &Arc<Self>, stream: &Stream) -> Result<Arc<Marker>> {
        let (event, record) = (self.clone(), self.newest().fetch_add(1, Release) + 1);
        self.place(record)[1].store(std::process::id().into(), Release);
        let end = move |_| _ = event.place(record)[0].fetch_max(record, Release);
        stream.call(end.clone()).inspect_err(|&error| end(Err(error)))?;
        stream.mark(false).inspect(|marker| *self.known.lock() = Some((record, marker.clone())))
    }

    /// The end of the newest record, whoever made it. `None` if it has passed.
    pub fn marker(self: &Arc<Self>, context: &Context) -> Result<Option<Arc<Marker>>> {
        let (mut known, record) = (self.known.lock(), self.newest().load(Acquire));
        if self.has_ended(record) {
            return Ok(None);
        }
        if known.as_ref().is_none_or(|(number, _)| *number != record) {
            // No stream's, since asking about an event must not make the context wait for it.
            let (event, health) = (self.clone(), context.health.clone());
            let queue = Queue::new(context.device, health.clone(), false)?;
            queue.call(move || {
                let is_abandoned = |process| process != 0 && !os::is_running(process);
                while !event.has_ended(record)
                    && !is_abandoned(event.place(record)[1].load(Acquire))
                    && health.check().is_ok()
                {
                    std::thread::sleep(POLL_INTERVAL);
                }
            })?;
            let marker = queue.mark(false)?;
            // A queue lets go of its markers, and they of it, only once it has been seen to pass them. At exit
            // the call's own marker may never be appended, so it looks at this one.
            let last = marker.clone();
            queue.call(move || _ = last.is_reached(Patience::Wait))?;
            *known = Some((record, marker));
        }
        Ok(known.as_ref().map(|(_, marker)| marker.clone()))
    }
}
