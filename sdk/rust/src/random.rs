use crate::instance::instance;
use crate::task;

/// Random numbers (SplitMix64) that differ between tasks and are the same when a task is retried.
/// They are not for secrets.
#[derive(Clone, Debug)]
pub struct Random(u64);

/// Returns a new generator for this task.
///
/// ```
/// # use wasmr::{self as mr, Out};
/// fn job() {
///     let mut random = mr::random();
///     mr::range(1, 1000)
///         .map(move |n, out: &mut Out<i64, ()>| {
///             if random.float() < 0.1 {
///                 out.emit(n, ());
///             }
///             Ok(())
///         })
///         .run()
/// }
/// assert!((60..140).contains(&mr::Test::new(job).run().lines().len()));
/// ```
pub fn random() -> Random {
    let instance = instance();
    let stream = instance.random_streams.replace(instance.random_streams.get() + 1);
    Random(Random(task::facts().seed).bits() ^ Random(!stream).bits())
}

impl Random {
    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    /// A number from 0 up to, but not including, 1.
    #[inline]
    pub fn float(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An integer from 0 up to, but not including, `n`.
    #[inline]
    pub fn below(&mut self, n: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(n)) >> 64) as u64
    }
}
