use std::sync::Arc;

use futures::FutureExt;
use futures::executor::block_on;
use plugwright_registry::*;

use crate::{context, reported};

#[test]
fn data_lasts_as_long_as_its_scope() {
    let first = context(|builder| builder);
    let held = |context: &ExtensionContext| {
        [context.thread_data(), context.turn_data(), context.step_data()]
            .map(|data| data.get::<u8>().is_some())
    };
    [first.thread_data(), first.turn_data(), first.step_data()]
        .iter()
        .for_each(|data| data.insert(1_u8));
    assert_eq!(held(&first.clone()), [true, true, true]);
    assert_eq!(held(&first.next_step()), [true, true, false]);
    assert_eq!(held(&first.next_turn()), [true, false, false]);
    assert_eq!(
        held(&ExtensionContext::new(first.registry().clone(), ThreadSettings::new("other"))),
        [false; 3]
    );
    assert_eq!([first.next_step().turn_number(), first.next_turn().turn_number()], [1, 2]);
}

#[test]
fn a_value_is_dropped_with_the_last_step_of_its_turn() {
    let (first, value) = (context(|builder| builder), Arc::new(()));
    first.turn_data().insert(value.clone());
    let _next = first.next_turn();
    assert_eq!(Arc::strong_count(&value), 2);
    drop(first);
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn a_caller_that_is_cancelled_leaves_the_work_to_the_next() {
    let data = ExtensionData::default();
    assert_eq!(data.once(std::future::pending::<u8>()).now_or_never(), None);
    assert_eq!(*block_on(data.once(async { 1_u8 })), 1);
    assert_eq!(*block_on(data.once(async { 2_u8 })), 1);
}

#[test]
fn a_host_that_takes_no_diagnostics_keeps_only_the_latest() {
    let context = context(|builder| builder);
    (0..2_000).for_each(|number| {
        context.next_turn().report(Diagnostic::new(codes::CONTRIBUTOR_FAILED, number.to_string()))
    });
    let kept = reported(&context);
    assert_eq!((kept.len(), kept.last().unwrap().as_str()), (1_024, "1999"));
    assert!(reported(&context).is_empty());
}
