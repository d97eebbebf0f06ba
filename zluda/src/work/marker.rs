//! A point in a queue, which the host and other queues can wait for.

use super::Queue;
use crate::prelude::*;
use std::mem::ManuallyDrop;
use std::time::Instant;

pub struct Marker {
    pub(super) queue: Arc<Queue>,
    pub(super) position: u64,
    pub(super) timed: bool,
    pub(super) event: ManuallyDrop<ze::Event>,
    /// When the signal was given to the device. Until then nobody may make the device wait for it.
    pub(super) appended: OnceLock<Result<Instant>>,
}

impl Marker {
    pub fn is_reached(&self, patience: Patience) -> Result<bool> {
        if self.queue.has_passed(self.position) {
            return Ok(true);
        }
        let appended = if patience == Patience::Wait { Some(self.appended.wait()) } else { self.appended.get() };
        let Some(appended) = appended else { return Ok(false) };
        (*appended)?;
        self.queue.observe(self.position, self.event.is_signalled(patience))
    }

    pub fn is_on(&self, queue: &Arc<Queue>) -> bool {
        Arc::ptr_eq(&self.queue, queue)
    }

    /// For timed markers of one device that have both been reached. It is negative if `start` came later.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        let ze::Properties { ticks_per_second, timestamp_bits, .. } = *self.queue.device.properties();
        let (from, to) = ((*start.appended.wait())?, (*self.appended.wait())?);
        let host_seconds = (to - from).as_secs_f64() - (from - to).as_secs_f64();
        let ticks = unwrap(
            self.event.ticks().wrapping_sub(start.event.ticks()),
            timestamp_bits,
            host_seconds * ticks_per_second as f64,
        );
        Ok((ticks * 1000.0 / ticks_per_second as f64) as f32)
    }
}

/// The number nearest to `estimate` whose low `bits` are those of `difference`.
fn unwrap(difference: u64, bits: u32, estimate: f64) -> f64 {
    let unused = u64::BITS - bits.clamp(1, u64::BITS);
    let (shortest, period) = (((difference << unused) as i64 >> unused) as f64, f64::from(bits).exp2());
    shortest + ((estimate - shortest) / period).round() * period
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: the field is not used again. Queues hold a marker while their commands refer to its event.
        self.queue.device.recycle_event(unsafe { ManuallyDrop::take(&mut self.event) });
    }
}

#[cfg(test)]
mod tests {
    use super::unwrap;

    #[test]
    fn elapsed_ticks_survive_a_wrapping_counter() {
        let between = |start: u64, end: u64, estimate| unwrap(end.wrapping_sub(start), 32, estimate);
        assert_eq!(between(0xffff_fff0, 0x10, 0.0), 32.0);
        assert_eq!(between(0x10, 0xffff_fff0, 0.0), -32.0);
        assert_eq!(between(5, 12, 3.0 * 4.29e9), 3.0 * 2_f64.powi(32) + 7.0);
    }
}
