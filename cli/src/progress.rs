//! Shows on a terminal that long work is going on. Quick work shows nothing.

use std::{
    io::{self, IsTerminal},
    sync::mpsc::{RecvTimeoutError, Sender, channel},
    thread::{self, JoinHandle},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const TICK: Duration = Duration::from_millis(200);

/// A line on standard error, which goes when this is dropped.
pub struct Progress(Option<Shown>);

struct Shown {
    bar: ProgressBar,
    stop: Sender<()>,
    ticker: JoinHandle<()>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Progress {
    pub fn start(doing: &'static str) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let (bar, (stop, stopped)) = (ProgressBar::hidden().with_message(doing), channel());
            let ticking = bar.clone();
            let ticker = thread::spawn(move || {
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    let counts = if ticking.position() > 0 { "{human_pos} records, " } else { "" };
                    ticking.set_style(style(&format!("{{spinner}} {{msg}}: {counts}{{elapsed}}")));
                    if ticking.is_hidden() {
                        ticking.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    ticking.tick();
                }
            });
            Shown { bar, stop, ticker }
        }))
    }

    /// Says how many records are done.
    pub fn set(&self, records: u64) {
        self.0.iter().for_each(|shown| shown.bar.set_position(records));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(Shown { bar, stop, ticker }) = self.0.take() {
            drop(stop);
            ticker.join().ok();
            bar.finish_and_clear();
        }
    }
}
