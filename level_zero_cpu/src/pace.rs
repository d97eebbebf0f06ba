//! Learns that a launch with loops is too short to share among threads, by timing it as it is repeated.

use crate::executor::Threads;
use crate::kernel::Argument;
use std::sync::Arc;
use std::time::Duration;

/// Waking the other threads takes about half of this.
const SHORT: Duration = Duration::from_micros(8);
/// The evidence for a change of mind. A single time may be an accident of scheduling.
const STREAK: u32 = 16;

/// A kernel's arguments, and its numbers of groups.
pub type Inputs = (Arc<[Argument]>, [u32; 3]);

#[derive(Default)]
pub struct Pace {
    latest: Option<Inputs>,
    /// How many launches with those inputs have been short, one after another.
    short_runs: u32,
    /// Each time that the data makes a launch long after all, it takes four times the evidence.
    surprises: u32,
}

impl Pace {
    pub fn threads(&self, inputs: &Inputs) -> Threads {
        let is_proven = self.short_runs >= STREAK.saturating_mul(4u32.saturating_pow(self.surprises));
        if is_proven && self.latest.as_ref() == Some(inputs) { Threads::One } else { Threads::All }
    }

    pub fn note(&mut self, inputs: Inputs, time: Duration) {
        let is_long = time > SHORT;
        self.surprises += u32::from(is_long && self.threads(&inputs) == Threads::One && time > 8 * SHORT);
        let is_repeat = self.latest.as_ref() == Some(&inputs);
        self.short_runs = if is_repeat && !is_long { self.short_runs.saturating_add(1) } else { 0 };
        self.latest = Some(inputs);
    }
}

#[test]
fn only_a_repeated_short_launch_gets_one_thread() {
    let (mut pace, inputs) = (Pace::default(), |groups| -> Inputs { (Arc::new([]), [groups, 1, 1]) });
    let repeat = |pace: &mut Pace, times| (0..times).for_each(|_| pace.note(inputs(4), SHORT / 2));
    repeat(&mut pace, 20);
    assert!(pace.threads(&inputs(4)) == Threads::One && pace.threads(&inputs(5)) == Threads::All);
    pace.note(inputs(4), Duration::from_secs(1));
    repeat(&mut pace, 20);
    assert!(pace.threads(&inputs(4)) == Threads::All);
    repeat(&mut pace, 50);
    assert!(pace.threads(&inputs(4)) == Threads::One);
}
