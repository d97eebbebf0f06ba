//! The threads for queues that nobody waits for. One of them watches for such queues, and hands that job on before it
//! runs one, since a kernel may never end.

use crate::queue::Queue;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// While queues keep coming, the watcher looks for them this often. Waking it would cost more than a small kernel.
const DOZE: Duration = Duration::from_micros(200);
/// Kernels keep their private memory on the stack.
const STACK_BYTES: usize = 8 << 20;

#[derive(PartialEq)]
enum Watcher {
    Absent,
    Called,
    Alert,
    Asleep,
}

struct Workers {
    due: VecDeque<Arc<Queue>>,
    watcher: Watcher,
}

static WORKERS: Mutex<Workers> = Mutex::new(Workers { due: VecDeque::new(), watcher: Watcher::Absent });
static FOR_WATCHER: Condvar = Condvar::new();
static FOR_SPARES: Condvar = Condvar::new();

pub fn offer(queue: Arc<Queue>) {
    let mut workers = WORKERS.lock();
    workers.due.push_back(queue);
    match workers.watcher {
        Watcher::Absent => workers.call_watcher(),
        Watcher::Asleep => hurry(),
        Watcher::Called | Watcher::Alert => {}
    }
}

/// Ends the watcher's doze.
pub fn hurry() {
    FOR_WATCHER.notify_one();
}

impl Workers {
    /// If no thread can be had, waiting callers still run their commands.
    fn call_watcher(&mut self) {
        let spawn = || std::thread::Builder::new().name("zluda device".into()).stack_size(STACK_BYTES).spawn(work);
        self.watcher = if FOR_SPARES.notify_one() || spawn().is_ok() { Watcher::Called } else { Watcher::Absent };
    }
}

fn work() {
    let mut workers = WORKERS.lock();
    loop {
        FOR_SPARES.wait_while(&mut workers, |workers| matches!(workers.watcher, Watcher::Alert | Watcher::Asleep));
        let queue = watch(&mut workers);
        workers.call_watcher();
        MutexGuard::unlocked(&mut workers, move || queue.run_claimed());
    }
}

fn watch(workers: &mut MutexGuard<Workers>) -> Arc<Queue> {
    let mut saw_any = true;
    loop {
        workers.watcher = Watcher::Alert;
        if let Some(queue) = workers.due.pop_front() {
            if MutexGuard::unlocked(workers, || queue.claim()) {
                return queue;
            }
            saw_any = true;
        } else if std::mem::take(&mut saw_any) {
            FOR_WATCHER.wait_for(workers, DOZE);
        } else {
            workers.watcher = Watcher::Asleep;
            FOR_WATCHER.wait(workers);
        }
    }
}
