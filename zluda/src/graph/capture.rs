//! Stream capture: work that is given to a stream becomes nodes of a graph.

use super::{Graph, Recapture};
use crate::prelude::*;
use crate::work::{Event, Record, Stream, Work};
use rustc_hash::FxHashSet;
use std::cell::Cell;

pub struct Capture {
    pub id: usize,
    pub graph: Arc<Graph>,
    /// Whether the graph was made for the capture, and so goes if it fails.
    owns_graph: bool,
    pub recapture: Option<Recapture>,
    mode: CUstreamCaptureMode,
    thread: usize,
    invalidated: AtomicBool,
    /// The stream that began it, then those that joined. Empty once it has ended.
    streams: Mutex<Vec<Arc<Stream>>>,
}

/// A place in a capture: the nodes that whatever comes next depends on.
#[derive(Clone)]
pub struct Frontier {
    pub capture: Arc<Capture>,
    pub nodes: Vec<CUgraphNode>,
    /// Plain edges, to lend to the application beside the nodes.
    pub edge_data: Vec<CUgraphEdgeData>,
}

static ACTIVE: RwLock<Vec<Arc<Capture>>> = RwLock::new(Vec::new());
/// The length of [`ACTIVE`], so that programs which never capture take no lock.
static ACTIVE_COUNT: AtomicU32 = AtomicU32::new(0);

thread_local! {
    pub static THREAD_MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

pub fn any_active() -> bool {
    ACTIVE_COUNT.load(Acquire) > 0
}

/// Invalidates the captures that a call would break, and gives `error` if there are any.
fn refuse(error: Error, breaks: impl Fn(&Capture) -> bool) -> Result {
    if !any_active() {
        return Ok(());
    }
    ACTIVE
        .read()
        .iter()
        .filter(|capture| breaks(capture))
        .map(|capture| Err(capture.invalidate(error)))
        .fold(Ok(()), Result::and)
}

/// For calls that take effect at once although the application may mean them to be captured, such as allocation.
pub fn refuse_unsafe_call() -> Result {
    refuse(CaptureUnsupported, |capture| match (THREAD_MODE.get(), capture.mode) {
        (CU_STREAM_CAPTURE_MODE_RELAXED, _) | (_, CU_STREAM_CAPTURE_MODE_RELAXED) => false,
        (CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL) => true,
        _ => capture.thread == current::thread(),
    })
}

/// For calls that wait for all of a context's streams.
pub fn refuse_in(context: &Context) -> Result {
    refuse(CaptureUnsupported, |capture| capture.has_stream(|stream| stream.context.id == context.id))
}

/// For calls on `stream` that cannot be captured, and for any work on the legacy stream, which would have to wait for
/// the blocking streams that are capturing.
pub fn refuse_on(stream: &Stream) -> Result {
    if stream.is_legacy() {
        return refuse(CaptureImplicit, |capture| capture.blocks(stream));
    }
    refuse(CaptureUnsupported, |capture| capture.has_stream(|member| member.handle == stream.handle))
}

pub fn blocks_legacy(legacy: &Stream) -> bool {
    ACTIVE.read().iter().any(|capture| capture.blocks(legacy))
}

impl Capture {
    pub fn begin(
        stream: &Arc<Stream>,
        mode: CUstreamCaptureMode,
        graph: Option<Arc<Graph>>,
        nodes: Vec<CUgraphNode>,
        recapture: Option<Recapture>,
    ) -> Result {
        valid(mode.name().is_some())?;
        ensure(!stream.is_legacy(), CaptureUnsupported)?;
        let mut frontier = stream.frontier.lock();
        ensure(frontier.is_none(), IllegalState)?;
        let capture = Arc::new(Self {
            id: unique(),
            owns_graph: graph.is_none(),
            recapture,
            graph: graph.unwrap_or_else(Graph::create),
            mode,
            thread: current::thread(),
            invalidated: false.into(),
            streams: Mutex::new(vec![stream.clone()]),
        });
        ACTIVE.write().push(capture.clone());
        ACTIVE_COUNT.fetch_add(1, Release);
        *frontier = Some(Frontier { capture, nodes, edge_data: Vec::new() });
        Ok(())
    }

    pub fn end(stream: &Stream) -> Result<Arc<Graph>> {
        let Frontier { capture, nodes, .. } = stream.frontier.lock().clone().ok_or(IllegalState)?;
        if capture.streams.lock().first().is_none_or(|origin| origin.handle != stream.handle) {
            return Err(capture.invalidate(CaptureUnmatched));
        }
        let own_thread = capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == current::thread();
        let (loose_ends, ancestors) = (capture.finish(), capture.ancestors(nodes));
        let complete = ensure(own_thread, CaptureWrongThread)
            .and(capture.check())
            .and(ensure(loose_ends.iter().all(|node| ancestors.contains(node)), CaptureUnjoined))
            .and(ensure(capture.recapture.as_ref().is_none_or(Recapture::is_complete), RecaptureFailed));
        if complete.is_err() && capture.owns_graph {
            capture.graph.destroy();
        }
        complete.map(|()| capture.graph.clone())
    }

    /// Ends the capture that a stream is in, because the stream is going away.
    pub fn abandon(stream: &Stream) {
        let frontier = stream.frontier.lock().clone();
        let Some(Frontier { capture, .. }) = frontier else { return };
        if capture.streams.lock().first().is_some_and(|origin| origin.handle == stream.handle) {
            capture.invalidate(CaptureInvalidated);
            // The error says that the capture was invalidated.
            let _ = Self::end(stream);
        }
    }

    /// Takes all streams out of capture, and gives the nodes at which they stood.
    fn finish(&self) -> Vec<CUgraphNode> {
        let ended = ACTIVE.write().extract_if(.., |capture| capture.id == self.id).count();
        ACTIVE_COUNT.fetch_sub(ended as u32, Release);
        let streams = std::mem::take(&mut *self.streams.lock());
        streams.iter().flat_map(|stream| stream.frontier.lock().take()).flat_map(|frontier| frontier.nodes).collect()
    }

    fn ancestors(&self, mut pending: Vec<CUgraphNode>) -> FxHashSet<CUgraphNode> {
        let mut seen = FxHashSet::default();
        while let Some(handle) = pending.pop() {
            if let (true, Ok(node)) = (seen.insert(handle), self.graph.node(handle)) {
                pending.extend(&node.state.lock().dependencies);
            }
        }
        seen
    }

    pub fn check(&self) -> Result {
        ensure(!self.invalidated.load(Relaxed), CaptureInvalidated)
    }

    pub fn invalidate(&self, error: Error) -> Error {
        self.invalidated.store(true, Relaxed);
        error
    }

    pub fn has_ended(&self) -> bool {
        self.streams.lock().is_empty()
    }

    fn has_stream(&self, wanted: impl Fn(&Stream) -> bool) -> bool {
        self.streams.lock().iter().any(|stream| wanted(stream))
    }

    fn blocks(&self, legacy: &Stream) -> bool {
        self.has_stream(|stream| stream.is_blocking() && stream.context.id == legacy.context.id)
    }
}

impl Frontier {
    pub fn add(&mut self, work: Work) -> Result {
        self.capture.check()?;
        self.nodes = vec![match &self.capture.recapture {
            Some(recapture) => recapture.replace(work, &self.nodes).map_err(|error| self.capture.invalidate(error)),
            None => self.capture.graph.add(work, &self.nodes),
        }?];
        Ok(())
    }

    pub fn extend(&mut self, nodes: &[CUgraphNode]) {
        for node in nodes {
            if !self.nodes.contains(node) {
                self.nodes.push(*node);
            }
        }
    }
}

/// Within a capture, recording an event only notes the place. Gives whether `stream` is capturing.
pub fn record(stream: &Stream, event: &Event) -> Result<bool> {
    let Some(frontier) = stream.frontier.lock().clone() else { return Ok(false) };
    frontier.capture.check()?;
    *event.record.lock() = Record::Captured(frontier);
    Ok(true)
}

/// Waiting for a captured event adds dependencies, and draws the stream into the capture. Gives whether it did.
pub fn wait(stream: &Arc<Stream>, event: &Event) -> Result<bool> {
    let (record, mut frontier) = (event.record.lock().clone(), stream.frontier.lock());
    match (record, &mut *frontier) {
        (Record::Captured(place), _) if place.capture.has_ended() => Err(InvalidValue),
        (Record::Captured(place), None) if stream.is_legacy() => Err(place.capture.invalidate(CaptureImplicit)),
        (Record::Captured(place), None) => {
            place.capture.streams.lock().push(stream.clone());
            *frontier = Some(place);
            Ok(true)
        }
        (Record::Captured(place), Some(ours)) if place.capture.id != ours.capture.id => {
            Err(ours.capture.invalidate(place.capture.invalidate(CaptureMerge)))
        }
        (Record::Captured(place), Some(ours)) => {
            ours.capture.check().map(|()| ours.extend(&place.nodes)).map(|()| true)
        }
        (Record::Marker(_), Some(ours)) => Err(ours.capture.invalidate(CaptureIsolation)),
        (_, ours) => Ok(ours.is_some()),
    }
}
