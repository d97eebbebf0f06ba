//! Events.

use crate::graph::capture;
use crate::prelude::*;
use crate::sharing::SharedEvent;
use crate::work::{Event, Stream, Work};

pub fn cuEventCreate(out: &mut CUevent, flags: u32) -> Result {
    let (context, timed) = (current::context()?, flags & CU_EVENT_DISABLE_TIMING == 0);
    valid(flags < 2 * CU_EVENT_INTERPROCESS && !(timed && flags & CU_EVENT_INTERPROCESS != 0))?;
    let shared = (cfg!(unix) && flags & CU_EVENT_INTERPROCESS != 0).then(SharedEvent::new).transpose()?;
    *out = Event::create(context, timed, shared);
    Ok(())
}

pub fn cuEventDestroy_v2(event: CUevent) -> Result {
    Event::unregister(event)?.context.health.check()
}
pub use cuEventDestroy_v2 as cuEventDestroy;

pub fn cuEventRecord(event: Arc<Event>, stream: Arc<Stream>) -> Result {
    cuEventRecordWithFlags(event, stream, 0)
}

pub fn cuEventRecordWithFlags(event: Arc<Event>, stream: Arc<Stream>, flags: u32) -> Result {
    valid(flags <= CU_EVENT_RECORD_EXTERNAL)?;
    ensure(event.context.id == stream.context.id, InvalidHandle)?;
    ensure(flags == 0 || stream.is_capturing(), IllegalState)?;
    if flags == 0 && capture::record(&stream, &event)? { Ok(()) } else { stream.enqueue(Work::Record(event)) }
}

pub fn cuStreamWaitEvent(stream: Arc<Stream>, event: Arc<Event>, flags: u32) -> Result {
    valid(flags <= CU_EVENT_WAIT_EXTERNAL)?;
    ensure(flags == 0 || stream.is_capturing(), IllegalState)?;
    if flags == 0 && capture::wait(&stream, &event)? { Ok(()) } else { stream.enqueue(Work::Wait(event)) }
}

fn observe(event: &Event, patience: Patience) -> Result {
    event.marker().and_then(|_| capture::refuse_unsafe_call())?;
    ensure(event.has_happened(patience)?, NotReady)?;
    event.context.health.results_are_complete()
}

pub fn cuEventQuery(event: Arc<Event>) -> Result {
    observe(&event, Patience::Poll)
}

pub fn cuEventSynchronize(event: Arc<Event>) -> Result {
    observe(&event, Patience::Wait)
}

pub fn cuEventElapsedTime_v2(milliseconds: &mut f32, start: Arc<Event>, end: Arc<Event>) -> Result {
    ensure(start.timed && end.timed && start.context.id == end.context.id, InvalidHandle)?;
    start.context.health.check()?;
    let (start, end) = start.marker()?.zip(end.marker()?).ok_or(InvalidHandle)?;
    ensure(start.is_reached(Patience::Poll)? && end.is_reached(Patience::Poll)?, NotReady)?;
    *milliseconds = end.milliseconds_since(&start)?;
    Ok(())
}
pub use cuEventElapsedTime_v2 as cuEventElapsedTime;
