//! The recorded instruction cases, one test for each family.

use conformance::cases;
use tests::{Verdicts, is_selected, supervise};

fn run_family(family: &str) {
    let mut supervisor = supervise(|context, index| cases()[index].run(context));
    let mut verdicts = Verdicts::default();
    for (index, case) in cases().iter().enumerate() {
        let name = format!("conformance/{}", case.name);
        if case.family() == family && is_selected(&name) {
            verdicts.add(&name, supervisor.run(index).unwrap());
        }
    }
    verdicts.conclude();
}

macro_rules! families {
    ($($family:ident)*) => {
        $(
            #[test]
            fn $family() {
                run_family(stringify!($family));
            }
        )*

        #[test]
        fn every_case_has_a_test() {
            assert_eq!(cases().len(), 1830);
            for case in cases() {
                assert!([$(stringify!($family)),*].contains(&case.family()), "{}", case.name);
            }
        }
    };
}

families!(
    approx atomic barrier bits calls compare convert float flow half independent integer memory rounding syntax tensor
    video warp
);
