//! The ledger's decisions, on made-up measurements. Sizes are in MiB, and the ceiling is 224.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ledger::{FIRST_CLAIM, Id, Ledger, Part, Process, Request, Stop};
use super::monitor::Sample;
use crate::runtime::limits::Limits;

const MIB: usize = 1 << 20;

fn ledger() -> Ledger {
    Ledger::new(&Limits::sized(2, Some(256 * MIB)))
}

fn ask(ledger: &mut Ledger, id: Id, request: Request) -> bool {
    ledger.waiting.insert(id, (request, Instant::now()));
    is_served(ledger, id)
}

fn is_served(ledger: &mut Ledger, id: Id) -> bool {
    ledger.grant_waiting();
    !ledger.waiting.contains_key(&id)
}

/// A new call that asks for room for its input, and whether it got it.
fn input(ledger: &mut Ledger, bytes: usize) -> (Id, bool) {
    let id = ledger.open(Arc::default());
    (id, ask(ledger, id, Request::Grow(Part::Messages, bytes)))
}

fn claim(needs: usize, wants: usize) -> Request {
    Request::Claim { needs: needs * MIB, wants: wants * MIB }
}

/// A new call whose process holds `mebibytes`. No process can have its id, so none is killed.
fn render(ledger: &mut Ledger, mebibytes: usize) -> Id {
    let id = ledger.open(Arc::default());
    let (pid, resident) = (u32::MAX - id as u32, mebibytes * MIB);
    ledger.call(id).claim = Some(FIRST_CLAIM);
    ledger.call(id).process =
        Some(Process { pid, started: Instant::now(), resident, limit: 128 * MIB });
    id
}

fn later(seconds: u64) -> Instant {
    Instant::now() + Duration::from_secs(seconds)
}

/// Lets enough time pass for a refusal.
fn wait_in_vain(ledger: &mut Ledger) {
    ledger.take_from_calls(later(1));
    ledger.take_from_calls(later(2));
}

#[test]
fn inputs_keep_to_their_share_but_for_one_call_and_small_ones() {
    let ledger = &mut ledger();
    let calls = [30, 30, 30, 30, 1].map(|size| input(ledger, size * MIB));
    assert_eq!(calls.map(|(_, is_granted)| is_granted), [true, true, true, false, false]);
    assert!(input(ledger, 1000).1);
    ledger.close(calls[2].0);
    assert!(is_served(ledger, calls[3].0));
}

#[test]
fn an_upload_that_has_begun_is_unpacked_before_another_passes_the_share() {
    let ledger = &mut ledger();
    let [first, second] = [(); 2].map(|()| ledger.open(Arc::default()));
    let upload = |mebibytes| Request::Grow(Part::Upload, mebibytes * MIB);
    assert_eq!([first, second].map(|id| ask(ledger, id, upload(50))), [true, false]);
    assert!(ask(ledger, first, upload(150)));
    ledger.close(first);
    assert!(is_served(ledger, second));
}

#[test]
fn an_archive_that_calls_share_counts_once() {
    let ledger = &mut ledger();
    let archive = ledger.keep(40 * MIB);
    for _ in 0..10 {
        let id = ledger.open(Arc::default());
        ledger.call(id).uses = Some(archive);
    }
    assert_eq!([20, 20, 20].map(|size| input(ledger, size * MIB).1), [true, true, false]);
}

#[test]
fn a_large_claim_waits_for_running_renders_and_small_ones_pass_it() {
    let ledger = &mut ledger();
    let running = render(ledger, 120);
    let [large, medium, small] = [(); 3].map(|()| ledger.open(Arc::default()));
    assert!(!ask(ledger, large, claim(60, 120)));
    assert!(!ask(ledger, medium, claim(10, 20)));
    assert!(ask(ledger, small, claim(8, 8)));
    wait_in_vain(ledger);
    ledger.close(running);
    assert!(is_served(ledger, large) && is_served(ledger, medium));
    assert_eq!((ledger.call(large).claim, ledger.call(large).refused), (Some(120 * MIB), None));
}

#[test]
fn a_claim_gets_what_there_is_when_no_more_will_come() {
    let ledger = &mut ledger();
    let id = ledger.open(Arc::default());
    assert!(ask(ledger, id, claim(150, 300)));
    assert_eq!(ledger.call(id).claim, Some(218 * MIB));
}

#[test]
fn the_youngest_process_that_outgrew_its_claim_gives_way() {
    let ledger = &mut ledger();
    let calls = [100, 70, 60, 5].map(|size| render(ledger, size));
    ledger.stop_processes(Instant::now());
    assert_eq!(calls.map(|id| ledger.call(id).stop), [None, None, Some(Stop::Displaced), None]);
    assert_eq!(ledger.call(calls[2]).next_claim, Some((60 * MIB, 120 * MIB)));

    // While it dies, it is no reason to stop another.
    let pids = calls.map(|id| u32::MAX - id as u32);
    let children = pids.into_iter().zip([100, 70, 60, 5].map(|size| size * MIB)).collect();
    ledger.measured(&Sample { taken: Instant::now(), server: 0, code: 0, children });
    ledger.stop_processes(Instant::now());
    assert_eq!(ledger.call(calls[1]).stop, None);
}

#[test]
fn a_process_past_its_own_limit_is_not_tried_again() {
    let ledger = &mut ledger();
    let id = render(ledger, 129);
    ledger.stop_processes(Instant::now());
    assert_eq!(ledger.call(id).stop, Some(Stop::OverRenderLimit));
}

#[test]
fn output_that_does_not_fit_displaces_a_younger_render_in_time() {
    let ledger = &mut ledger();
    let [done, young] = [100, 80].map(|size| render(ledger, size));
    assert!(!ask(ledger, done, Request::Grow(Part::Output, 60 * MIB)));
    ledger.stop_processes(later(1));
    assert!(!is_served(ledger, done), "it is not dead yet");
    let children = [(u32::MAX - done as u32, 100 * MIB)].into();
    ledger.measured(&Sample { taken: Instant::now(), server: 0, code: 0, children });
    assert!(is_served(ledger, done));
    assert_eq!([done, young].map(|id| ledger.call(id).stop), [None, Some(Stop::Displaced)]);
}

#[test]
fn caches_go_before_the_ceiling_is_reached_and_for_a_waiting_call() {
    let ledger = &mut ledger();
    ledger.keep(100 * MIB);
    assert_eq!(ledger.shortage(), None);
    let id = ledger.open(Arc::default());
    assert!(!ask(ledger, id, claim(120, 120)));
    assert_eq!(ledger.shortage(), Some(2 * MIB));
    render(ledger, 100);
    ledger.close(id);
    assert_eq!(ledger.shortage(), Some(14 * MIB));
}

#[test]
fn of_calls_that_wait_for_each_other_the_largest_is_refused() {
    let ledger = &mut ledger();
    let calls = [30, 60].map(|size| input(ledger, size * MIB).0);
    assert_eq!(calls.map(|id| ask(ledger, id, claim(140, 140))), [false, false]);
    wait_in_vain(ledger);
    assert_eq!(calls.map(|id| ledger.call(id).refused), [None, Some(140 * MIB)]);
    ledger.close(calls[1]);
    assert!(!is_served(ledger, calls[0]), "the allocator may still hold the other's memory");
    ledger.measured(&Sample {
        taken: Instant::now(),
        server: 30 * MIB,
        code: 0,
        children: [].into(),
    });
    assert!(is_served(ledger, calls[0]));
}

#[test]
fn a_call_that_would_not_fit_alone_is_refused_while_others_work() {
    let ledger = &mut ledger();
    render(ledger, 50);
    let id = input(ledger, 60 * MIB).0;
    assert!(!ask(ledger, id, claim(170, 170)));
    wait_in_vain(ledger);
    assert_eq!(ledger.call(id).refused, Some(170 * MIB));
}

#[test]
fn a_blocked_call_gives_up_its_process_soon_and_its_input_late() {
    let ledger = &mut ledger();
    let blocked = render(ledger, 100);
    assert!(ask(ledger, blocked, Request::Grow(Part::Upload, 100 * MIB)));
    ledger.call(blocked).blocked_since = Some(Instant::now());
    ledger.take_from_calls(later(60));
    assert_eq!((ledger.call(blocked).stop, ledger.call(blocked).is_evicted), (None, false));

    assert!(!input(ledger, 50 * MIB).1);
    ledger.take_from_calls(later(1));
    assert_eq!(ledger.call(blocked).stop, Some(Stop::Displaced));
    ledger.take_from_calls(later(5));
    assert!(!ledger.call(blocked).is_evicted);
    ledger.take_from_calls(later(11));
    assert!(ledger.call(blocked).is_evicted);
}
