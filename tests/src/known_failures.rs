//! Judges a group of named cases against `known_failures.txt`.

use std::env;

use conformance::supervisor::Failure;

const LIST: &str = include_str!("../known_failures.txt");

/// Whether the case's name contains `ZLUDA_TEST_FILTER`.
pub fn is_selected(name: &str) -> bool {
    env::var("ZLUDA_TEST_FILTER").map_or(true, |filter| name.contains(&filter))
}

fn is_known(name: &str) -> bool {
    let target = env::var("ZLUDA_TARGET").unwrap_or_else(|_| "cpu".into());
    let applies = |entry: &str| match entry.split_once(" @") {
        Some((listed, targets)) => listed == name && targets.split(',').any(|listed| listed == target),
        None => entry == name,
    };
    !crate::on_nvidia() && LIST.lines().any(applies)
}

/// Collects results, so that one run reports all that went wrong.
#[derive(Default)]
pub struct Verdicts {
    count: usize,
    surprises: usize,
}

impl Verdicts {
    pub fn add(&mut self, name: &str, failure: Failure) {
        self.count += 1;
        match (failure, is_known(name)) {
            (Some(failure), false) => self.surprise(format!("FAIL {name}: {failure}")),
            (None, true) => self.surprise(format!("PASS {name}: remove it from known_failures.txt")),
            _ => {}
        }
    }

    /// Printed at once, so that `--nocapture` shows it while the group is still running.
    fn surprise(&mut self, message: String) {
        println!("{message}");
        self.surprises += 1;
    }

    /// Fails the test for any failure that is not listed, and any listed case that passed.
    #[track_caller]
    pub fn conclude(self) {
        let Self { count, surprises } = self;
        assert!(count > 0 || !is_selected(""), "no case ran");
        assert!(surprises == 0, "{surprises} of {count} cases did not go as expected");
    }
}
