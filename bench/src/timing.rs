//! Steady timings on a busy machine: contenders take turns, and each keeps its best time.

use std::time::Instant;

use anyhow::Result;

/// The first try of a turn may find that the other contenders have taken the caches.
const TRIES_IN_TURN: u32 = 3;

/// Each contender's shortest time in seconds.
pub fn best_of<const N: usize>(tries: u32, contenders: [&dyn Fn() -> Result<()>; N]) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..tries.div_ceil(TRIES_IN_TURN) {
        for (contender, best) in contenders.iter().zip(&mut best) {
            for _ in 0..TRIES_IN_TURN {
                let start = Instant::now();
                contender()?;
                *best = best.min(start.elapsed().as_secs_f64());
            }
        }
    }
    Ok(best)
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}
