//! A bar on a terminal, once a compilation has taken a second. It needs no thread: each finished kernel draws it.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(100);
const WIDTH: usize = 30;
const ERASE_LINE: &str = "\r\x1b[K";

/// Kernels done, when the bar is next due, and whether it is on the screen.
pub struct Progress(Mutex<(usize, Instant, bool)>);

impl Progress {
    pub fn new() -> Self {
        Self(Mutex::new((0, Instant::now() + DELAY, false)))
    }

    /// Counts one of `total` kernels as done. The last one takes the bar away.
    pub fn advance(&self, total: usize) {
        if let Some(text) = self.update(total, Instant::now())
            && io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
        {
            _ = io::stderr().write_all(text.as_bytes());
        }
    }

    fn update(&self, total: usize, now: Instant) -> Option<String> {
        let (done, due, shown) = &mut *self.0.lock().ok()?;
        *done = (*done + 1) % total;
        if *done == 0 {
            return std::mem::take(shown).then(|| ERASE_LINE.into());
        } else if now < *due {
            return None;
        }
        (*due, *shown) = (now + INTERVAL, true);
        Some(format!("{ERASE_LINE}[{:WIDTH$}] {done}/{total} kernels", "=".repeat(WIDTH * *done / total)))
    }
}

#[test]
fn the_bar_comes_after_a_second_and_goes_at_the_end() {
    let (start, progress) = (Instant::now(), Progress::new());
    let drawn = [0, 60, 60, 60].map(|seconds| progress.update(4, start + Duration::from_secs(seconds)));
    let bar = format!("{ERASE_LINE}[===============               ] 2/4 kernels");
    assert_eq!(drawn, [None, Some(bar), None, Some(ERASE_LINE.into())]);
}
