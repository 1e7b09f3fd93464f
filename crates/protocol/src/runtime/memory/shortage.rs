//! Frees memory when it is short: from caches, then blocked calls, then processes. A call is
//! refused only if the others cannot make room for it.

use std::time::{Duration, Instant};

use super::ledger::{Call, FIRST_CLAIM, Id, Ledger, Part, Request, Stop};

/// How long a finished render's output waits for room before it displaces a process.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(100);
/// How long a blocked call keeps its process from calls that wait. It doubles each time, so that
/// a slow download still ends.
const PROCESS_PATIENCE: Duration = Duration::from_millis(500);
/// How long a blocked call may hold a large input while others wait. Then it fails.
pub(super) const INPUT_PATIENCE: Duration = Duration::from_secs(10);
/// Long enough for the memory of dropped caches and killed processes to be measured as free.
const REFUSAL_PATIENCE: Duration = Duration::from_millis(300);

impl Ledger {
    /// How many bytes of caches to drop, which is 0 if calls wait only for their turn.
    pub fn shortage(&self) -> Option<usize> {
        let totals = self.totals();
        // Caches go early, since a process grows faster than they are dropped.
        let pressing = self.lasting_use().saturating_sub(self.ceiling - self.ceiling / 7);
        let wanted = self.waiting.first_key_value().map(|(id, (request, _))| match *request {
            Request::Claim { wants, .. } => wants,
            request => self.calls[id].needs(request),
        });
        let lacking = wanted.map(|bytes| (totals.planned + bytes).saturating_sub(self.ceiling));
        lacking.max((pressing > 0).then_some(pressing))
    }

    /// Kills processes over their own limit, then others until the total fits.
    pub fn stop_processes(&mut self, now: Instant) {
        let is_over = |call: &Call| {
            call.process.as_ref().is_some_and(|process| process.resident > process.limit)
        };
        while let Some((&id, _)) = self.calls.iter().find(|(_, call)| is_over(call)) {
            self.stop(id, Stop::OverRenderLimit);
        }
        loop {
            let overdue = self.waiting.iter().find(|(_, (request, since))| {
                matches!(request, Request::Grow(Part::Output, _)) && now - *since > OUTPUT_PATIENCE
            });
            let output = overdue.map_or(0, |(id, (request, _))| self.calls[id].needs(*request));
            let running = self.calls.iter().filter(|(_, call)| call.process.is_some());
            // Prefer one that outgrew its claim, then the youngest, which loses the least work.
            let victim =
                running.max_by_key(|(id, call)| (self.size(**id) > call.claim.unwrap_or(0), **id));
            match victim {
                Some((&id, _)) if self.lasting_use() + output > self.ceiling => self.displace(id),
                _ => return,
            }
        }
    }

    /// Displaces, evicts or refuses at most one call, to free memory for those that wait.
    pub fn take_from_calls(&mut self, now: Instant) {
        let Some(lacking) = self.shortage().filter(|_| !self.waiting.is_empty()) else { return };
        let blocked = |patience: &dyn Fn(&Call) -> Option<Duration>| {
            let is_overdue = |call: &Call| {
                call.blocked_since
                    .zip(patience(call))
                    .is_some_and(|(since, time)| now - since > time)
            };
            let mut calls = self.calls.iter().filter(|(id, _)| !self.waiting.contains_key(id));
            calls.rfind(|(_, call)| is_overdue(call)).map(|(id, _)| *id)
        };
        let with_process = blocked(&|call| {
            let patience = PROCESS_PATIENCE * 2u32.pow(call.times_displaced.min(10));
            (lacking > 0 && call.process.is_some()).then_some(patience)
        });
        let hold_much = self.totals().blocked > self.input_share / 2;
        let with_input =
            blocked(&|call| (hold_much && !self.is_small(call, 0)).then_some(INPUT_PATIENCE));
        if let Some(id) = with_process {
            self.displace(id);
        } else if let Some(id) = with_input {
            let call = self.call(id);
            call.is_evicted = true;
            call.changed.notify_waiters();
        } else if let Some(id) = self.unsatisfiable_call() {
            if now - *self.stuck_since.get_or_insert(now) >= REFUSAL_PATIENCE {
                self.refuse(id);
            }
        } else {
            self.stuck_since = None;
        }
    }

    pub fn refuse(&mut self, id: Id) {
        let request = self.waiting.remove(&id);
        let call = self.call(id);
        call.refused = request.map(|(request, _)| call.needs(request));
        call.changed.notify_waiters();
    }

    /// A waiting call that would not fit even alone, or else one of several that wait for each other.
    fn unsatisfiable_call(&self) -> Option<Id> {
        let totals = self.totals();
        // Calls with a process wait for room for output. They displace a process, and are not
        // refused.
        let requests = self.waiting.iter().map(|(id, (request, _))| (*id, *request));
        let (outputs, requests): (Vec<_>, Vec<_>) =
            requests.partition(|(id, _)| self.calls[id].process.is_some());
        let fits = |(id, request): (Id, Request), freed: usize| {
            totals.planned.saturating_sub(freed) + self.calls[&id].needs(request) <= self.ceiling
        };
        let held = |id: Id| self.held_by(&self.calls[&id]);
        let held_by_all: usize = self.calls.values().map(|call| self.held_by(call)).sum();
        if let Some((id, _)) =
            requests.iter().find(|&&(id, request)| !fits((id, request), held_by_all - held(id)))
        {
            return Some(*id);
        }
        let is_deadlock =
            outputs.is_empty() && !requests.iter().any(|waiting| fits(*waiting, totals.returning));
        requests.iter().map(|(id, _)| *id).max_by_key(|id| held(*id)).filter(|_| is_deadlock)
    }

    fn lasting_use(&self) -> usize {
        self.totals().used - self.killed.values().sum::<usize>()
    }

    /// The call's working set, with the output that it is waiting to add.
    fn size(&self, id: Id) -> usize {
        let call = &self.calls[&id];
        call.working_set() + self.waiting.get(&id).map_or(0, |(request, _)| call.needs(*request))
    }

    fn displace(&mut self, id: Id) {
        let size = self.size(id).max(FIRST_CLAIM);
        let is_working = |call: &Call| call.claim.is_some() || call.part(Part::Output) > 0;
        let is_alone = self.calls.iter().all(|(other, call)| *other == id || !is_working(call));
        let call = self.call(id);
        let mut needs = size.max(call.next_claim.map_or(0, |(needs, _)| needs));
        // Raise a lone call's reservation on each retry, so retries end.
        if is_alone && call.blocked_since.is_none() && call.times_displaced > 0 {
            needs += needs / 8;
        }
        call.next_claim = Some((needs, needs.max(2 * size)));
        call.times_displaced += 1;
        self.stop(id, Stop::Displaced);
    }

    fn stop(&mut self, id: Id, stop: Stop) {
        self.waiting.remove(&id);
        let call = self.call(id);
        let process = call.process.take();
        (call.stop, call.parts[Part::Output as usize]) = (Some(stop), 0);
        call.changed.notify_waiters();
        if let Some(process) = process {
            super::monitor::kill(process.pid);
            self.killed.insert(process.pid, process.resident);
        }
    }
}
